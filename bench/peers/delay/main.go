// Command delay relays loopback connections and holds each direction back, as a long link would.
//
//	delay LISTEN_PORT TARGET_PORT ONE_WAY_MS
//
// It has no limit on bandwidth, and a new connection costs no handshake.
package main

import (
	"fmt"
	"log"
	"net"
	"os"
	"time"
)

const (
	packetBytes = 256 << 10
	// For each direction of a connection: about 64 MB, far above what any reader here has in flight.
	packetsInFlight = 256
)

type packet struct {
	bytes   []byte
	arrival time.Time
}

// Buffers go round, so that the relay leaves the cores to the programs that are measured.
var spare = make(chan []byte, 4*packetsInFlight)

func buffer() []byte {
	select {
	case reused := <-spare:
		return reused[:packetBytes]
	default:
		return make([]byte, packetBytes)
	}
}

func carry(source, destination net.Conn, latency time.Duration) {
	link := make(chan packet, packetsInFlight)
	go func() {
		for sent := range link {
			time.Sleep(time.Until(sent.arrival))
			// After a failed write the other direction ends too, which ends this one.
			_, _ = destination.Write(sent.bytes)
			select {
			case spare <- sent.bytes:
			default:
			}
		}
		destination.Close()
	}()
	for {
		bytes := buffer()
		count, err := source.Read(bytes)
		if err != nil {
			close(link)
			return
		}
		link <- packet{bytes[:count], time.Now().Add(latency)}
	}
}

func main() {
	var listen, target, millis int
	if _, err := fmt.Sscan(fmt.Sprintln(os.Args[1], os.Args[2], os.Args[3]), &listen, &target, &millis); err != nil {
		log.Fatal("usage: delay LISTEN_PORT TARGET_PORT ONE_WAY_MS")
	}
	listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", listen))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("ready")
	for {
		near, err := listener.Accept()
		if err != nil {
			log.Fatal(err)
		}
		far, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", target))
		if err != nil {
			log.Print(err)
			near.Close()
			continue
		}
		latency := time.Duration(millis) * time.Millisecond
		go carry(near, far, latency)
		go carry(far, near, latency)
	}
}
