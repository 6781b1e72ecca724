// Command franz-scan prints the values of a topic that hold a text, reading with franz-go and large fetches.
package main

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"flag"
	"log"
	"os"

	"github.com/twmb/franz-go/pkg/kgo"
)

func trusting(path string) kgo.Opt {
	pem, err := os.ReadFile(path)
	authorities := x509.NewCertPool()
	if err != nil || !authorities.AppendCertsFromPEM(pem) {
		log.Fatalf("%s holds no certificate", path)
	}
	return kgo.DialTLSConfig(&tls.Config{RootCAs: authorities})
}

func main() {
	broker := flag.String("broker", "", "HOST:PORT")
	topic := flag.String("topic", "", "the topic to read")
	total := flag.Int("records", 0, "how many records the topic holds")
	text := flag.String("text", "", "what to look for")
	authority := flag.String("ca", "", "use TLS, and trust the certificates in this PEM file")
	flag.Parse()

	options := []kgo.Opt{kgo.SeedBrokers(*broker), kgo.ConsumeTopics(*topic), kgo.FetchMaxPartitionBytes(16_000_000)}
	if *authority != "" {
		options = append(options, trusting(*authority))
	}
	client, err := kgo.NewClient(options...)
	if err != nil {
		log.Fatal(err)
	}
	needle, output := []byte(*text), bufio.NewWriter(os.Stdout)
	for read := 0; read < *total; {
		polled := client.PollFetches(context.Background())
		if err := polled.Err(); err != nil {
			log.Fatal(err)
		}
		for records := polled.RecordIter(); !records.Done(); read++ {
			if value := records.Next().Value; bytes.Contains(value, needle) {
				_, _ = output.Write(value)
				_ = output.WriteByte('\n')
			}
		}
	}
	if err := output.Flush(); err != nil {
		log.Fatal(err)
	}
}
