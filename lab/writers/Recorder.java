import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.ObjectMapper;
import java.time.Duration;
import java.util.*;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.*;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.internals.RecordHeader;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/** Has each framework fail on a record, and prints the dead letter that it writes as a line of JSON. */
public class Recorder {
    static final int PARTITION = 1;
    static final Duration PATIENCE = Duration.ofSeconds(45);
    static String bootstrap;

    static KafkaProducer<byte[], byte[]> producer;
    static final Set<String> seen = new HashSet<>();

    /** A dead letter, and the record whose failure it reports. */
    record Letter(ConsumerRecord<byte[], byte[]> dead, RecordMetadata origin) {}

    public static void main(String[] arguments) throws Exception {
        begin(arguments[0]);
        producer = new KafkaProducer<>(client(), new ByteArraySerializer(), new ByteArraySerializer());
        try (Admin admin = Admin.create(client())) {
            List<NewTopic> topics = new ArrayList<>();
            for (String name : List.of("orders", "refunds", "payments", "events", "audit", "clicks", "views",
                    "tickets", "seats", "mails")) {
                topics.add(new NewTopic(name, 2, (short) 1));
                topics.add(new NewTopic(name + "-dlt", 2, (short) 1));
            }
            topics.add(new NewTopic("payments-retry", 2, (short) 1));
            topics.add(new NewTopic("mails_retry_100", 2, (short) 1));
            topics.add(new NewTopic("mails_retry_200", 2, (short) 1));
            admin.createTopics(topics).all().get();
            ShareApp.start(admin, "jobs", true);
            ShareApp.start(admin, "tasks", false);
        }
        SpringApp.start();
        ConnectApp.start("events", "audit");
        StreamsApp.start("clicks", "views");
        SmallRyeApp.start();

        Letter plain = fail("spring", "orders", null);
        fail("spring-twice", "refunds", plain);
        fail("spring-bad-key", "orders", "bad key", null);
        Letter retried = fail("spring-retries", "payments", null);
        fail("spring-retries-bad-key", "payments", "bad key", null);
        fail("spring-after-retries", "orders", retried);
        fail("spring-retries-after-spring", "payments", plain);
        fail("spring-retries-resent", "payments", retried);
        fail("spring-retries-resent-afresh", "payments", withoutRetryHeaders(retried));
        Letter sunk = fail("connect", "events", null);
        fail("connect-twice", "audit", sunk);
        fail("spring-after-connect", "orders", sunk);
        fail("connect-after-spring", "events", plain);
        Letter streamed = fail("streams", "clicks", null);
        fail("streams-twice", "views", streamed);
        fail("streams-bad-key", "clicks", "bad key", null);
        Letter nacked = fail("smallrye", "tickets", null);
        fail("smallrye-twice", "seats", nacked);
        fail("smallrye-after-spring", "tickets", plain);
        fail("spring-after-smallrye", "orders", nacked);
        Letter delayed = fail("smallrye-retries", "mails", null);
        fail("smallrye-retries-again", "mails", withoutRetryHeaders(delayed));
        fail("share-group", "jobs", null);
        fail("share-group-bare", "tasks", null);
        Runtime.getRuntime().halt(0);
    }

    /** The frameworks' threads would keep the process alive after a failure. */
    static void begin(String address) {
        bootstrap = address;
        Thread.currentThread().setUncaughtExceptionHandler((thread, failure) -> {
            failure.printStackTrace();
            Runtime.getRuntime().halt(1);
        });
    }

    static Map<String, Object> client() {
        return new HashMap<>(Map.of("bootstrap.servers", bootstrap));
    }

    static Letter fail(String name, String topic, Letter earlier) throws Exception {
        return fail(name, topic, "k-1", earlier);
    }

    /** The value is the case's name, which is not JSON, and on which every listener throws. */
    static Letter fail(String name, String topic, String key, Letter earlier) throws Exception {
        Iterable<Header> headers =
                earlier == null ? List.of(new RecordHeader("trace", "t-1".getBytes(UTF_8))) : earlier.dead.headers();
        var sent = new ProducerRecord<>(topic, PARTITION, key.getBytes(UTF_8), name.getBytes(UTF_8), headers);
        RecordMetadata origin = producer.send(sent).get();
        ConsumerRecord<byte[], byte[]> dead = next(topic + "-dlt");

        Map<String, Object> line = new LinkedHashMap<>();
        line.put("case", name);
        line.put("topic", dead.topic());
        line.put("sent_to", List.of(origin.topic(), origin.partition(), origin.offset()));
        line.put("deliveries", SpringApp.deliveries.getOrDefault(name, SmallRyeApp.deliveries.get(name)));
        line.put("key", dead.key());
        line.put("value", dead.value());
        List<Object> written = new ArrayList<>();
        dead.headers().forEach(header -> written.add(Arrays.asList(header.key(), header.value())));
        line.put("headers", written);
        System.out.println(new ObjectMapper().writeValueAsString(line));
        return new Letter(dead, origin);
    }

    /** As a redrive sends it. */
    static Letter withoutRetryHeaders(Letter letter) {
        for (Header header : letter.dead.headers().toArray()) {
            if (header.key().startsWith("retry_topic-") || header.key().matches("delayed-retry-(count|.*-timestamp)")) {
                letter.dead.headers().remove(header.key());
            }
        }
        return letter;
    }

    static ConsumerRecord<byte[], byte[]> next(String topic) {
        try (var consumer = new KafkaConsumer<>(client(), new ByteArrayDeserializer(), new ByteArrayDeserializer())) {
            consumer.assign(List.of(new TopicPartition(topic, 0), new TopicPartition(topic, 1)));
            consumer.seekToBeginning(List.of());
            for (long end = System.nanoTime() + PATIENCE.toNanos(); System.nanoTime() < end; ) {
                for (var record : consumer.poll(Duration.ofMillis(200))) {
                    if (seen.add(topic + " " + record.partition() + " " + record.offset())) {
                        return record;
                    }
                }
            }
        }
        System.err.println("No dead letter came to " + topic);
        Runtime.getRuntime().halt(1);
        return null;
    }

    static RuntimeException failure() {
        return new IllegalStateException("cannot bill", new NoSuchElementException("No customer 4711"));
    }

    static String readKey(byte[] key) {
        String text = new String(key, UTF_8);
        if (text.contains(" ")) {
            throw new IllegalArgumentException("a key has no space");
        }
        return text;
    }
}
