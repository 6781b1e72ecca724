// Command generate writes the benchmark's records to a topic that exists, or prints them.
//
// The same flags give the same records. Printed, each is a line of its key, value, trace header and timestamp, with
// tabs between them.
package main

import (
	"bufio"
	"context"
	"flag"
	"fmt"
	"iter"
	"log"
	"math/rand/v2"
	"os"
	"runtime/debug"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	// Before compression. A reader must fetch a whole batch for one record, so this bears on every look-up.
	batchBytes = 100_000
	// Enough to fill a batch for each of 500 partitions.
	bufferedRecords = 200_000
)

var kinds = map[string]func(number int, dice *rand.Rand) *kgo.Record{"orders": order, "shipments": shipment}

func produce(records iter.Seq[*kgo.Record], broker, topic string) error {
	client, err := kgo.NewClient(
		kgo.SeedBrokers(broker),
		kgo.DefaultProduceTopic(topic),
		kgo.ProducerBatchCompression(kgo.Lz4Compression()),
		kgo.ProducerBatchMaxBytes(batchBytes),
		// Only full batches go, so that their size does not follow the machine's speed.
		kgo.ProducerLinger(time.Minute),
		kgo.MaxBufferedRecords(bufferedRecords),
		kgo.RecordRetries(20),
	)
	if err != nil {
		return err
	}
	defer client.Close()
	written := func(_ *kgo.Record, err error) {
		if err != nil {
			log.Fatalf("could not write to %s: %v", topic, err)
		}
	}
	for record := range records {
		// A call that had to wait for room would send the batches that are not yet full.
		for client.BufferedProduceRecords() >= bufferedRecords {
			time.Sleep(10 * time.Millisecond)
		}
		client.Produce(context.Background(), record, written)
	}
	return client.Flush(context.Background())
}

func printLines(records iter.Seq[*kgo.Record]) error {
	output := bufio.NewWriter(os.Stdout)
	for record := range records {
		fmt.Fprintf(output, "%s\t%s\t%s\t%d\n", record.Key, record.Value, record.Headers[0].Value, record.Timestamp.UnixMilli())
	}
	return output.Flush()
}

func main() {
	broker := flag.String("broker", "", "HOST:PORT; without it the records are printed")
	topic := flag.String("topic", "", "the topic to write to")
	kind := flag.String("kind", "orders", "orders or shipments")
	count := flag.Int("records", 0, "how many to write")
	hop := flag.Uint64("hop", 0, "each hop has the same keys with other contents, a little later")
	flag.Parse()
	generate, known := kinds[*kind]
	if !known {
		log.Fatalf("no kind of record is named %s", *kind)
	}
	debug.SetGCPercent(400)

	records := func(yield func(*kgo.Record) bool) {
		dice := rand.New(rand.NewPCG(*hop, 0))
		for number := range *count {
			record := generate(number, dice)
			record.Timestamp = record.Timestamp.Add(time.Duration(*hop) * hopDelay)
			if !yield(record) {
				return
			}
		}
	}
	var err error
	if *broker == "" {
		err = printLines(records)
	} else {
		err = produce(records, *broker, *topic)
	}
	if err != nil {
		log.Fatal(err)
	}
}
