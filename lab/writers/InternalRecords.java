import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.ObjectMapper;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.time.Instant;
import java.time.format.DateTimeFormatterBuilder;
import java.util.*;
import java.util.function.Function;
import org.apache.kafka.clients.admin.*;
import org.apache.kafka.clients.consumer.*;
import org.apache.kafka.clients.producer.*;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.*;
import org.apache.kafka.connect.cli.ConnectStandalone;
import org.apache.kafka.connect.mirror.*;
import org.apache.kafka.streams.*;
import org.apache.kafka.streams.kstream.*;
import org.apache.kafka.streams.state.BuiltInDslStoreSuppliers;

/**
 * Prints records that the transaction coordinator, MirrorMaker and Kafka Streams write, as lines of JSON. `expected` has
 * some of the fields that each should decode to, as Kafka's own classes read them or as they were sent.
 */
public class InternalRecords {
    static final long MINUTE = 60_000;
    /** Recent, or the changelogs' retention would delete the records. */
    static final long START = System.currentTimeMillis() / MINUTE * MINUTE;
    static final List<String> KEY_KINDS = List.of("text", "json", "avro", "long");

    public static void main(String[] arguments) throws Exception {
        Recorder.begin(arguments[0]);
        try (Admin admin = Admin.create(Recorder.client())) {
            mirror(admin);
            windows(admin);
            transactions(admin);
        }
        Runtime.getRuntime().halt(0);
    }

    static KafkaProducer<byte[], byte[]> producer(Map<String, Object> settings) {
        return new KafkaProducer<>(settings, new ByteArraySerializer(), new ByteArraySerializer());
    }

    static KafkaConsumer<byte[], byte[]> consumer(Map<String, Object> settings) {
        settings.put("allow.auto.create.topics", false);
        return new KafkaConsumer<>(settings, new ByteArrayDeserializer(), new ByteArrayDeserializer());
    }

    static void create(Admin admin, String topic) throws Exception {
        admin.createTopics(List.of(new NewTopic(topic, 1, (short) 1))).all().get();
    }

    /** One commit and one abort in today's layout, and one commit in that of Kafka 3. */
    static void transactions(Admin admin) throws Exception {
        create(admin, "ledger");
        transact("pay-1", true);
        transact("pay-2", false);
        var downgrade = new FeatureUpdate((short) 0, FeatureUpdate.UpgradeType.SAFE_DOWNGRADE);
        admin.updateFeatures(Map.of("transaction.version", downgrade), new UpdateFeaturesOptions()).all().get();
        Thread.sleep(2000);
        transact("pay-3", true);
        print("__transaction_state", 12, record -> {
            String id = new String(record.key(), 4, record.key().length - 4, UTF_8);
            try {
                long producerId = admin.describeTransactions(List.of(id)).description(id).get().producerId();
                return Map.of("/key/transactional_id", id, "/value/producer_id", producerId, "/value/timeout_ms", 45_000);
            } catch (Exception failure) {
                throw new IllegalStateException(failure);
            }
        });
    }

    static void transact(String id, boolean commits) throws Exception {
        Map<String, Object> settings = Recorder.client();
        settings.putAll(Map.of("transactional.id", id, "transaction.timeout.ms", 45_000));
        try (var producer = producer(settings)) {
            producer.initTransactions();
            producer.beginTransaction();
            producer.send(new ProducerRecord<>("ledger", new byte[1])).get();
            if (commits) {
                producer.commitTransaction();
            } else {
                producer.abortTransaction();
            }
        }
    }

    /** The three connectors mirror one cluster into itself, under the aliases `main` and `dr`. */
    static void mirror(Admin admin) throws Exception {
        create(admin, "stock");
        try (var producer = producer(Recorder.client())) {
            for (int count = 0; count < 5; count++) {
                producer.send(new ProducerRecord<>("stock", new byte[1])).get();
            }
        }
        admin.alterConsumerGroupOffsets("pickers", Map.of(new TopicPartition("stock", 0), new OffsetAndMetadata(3, "m")))
                .all().get();
        List<String> files = new ArrayList<>();
        files.add(ConnectApp.file("mirror-worker", """
                bootstrap.servers=%s
                listeners=http://127.0.0.1:0
                key.converter=org.apache.kafka.connect.converters.ByteArrayConverter
                value.converter=org.apache.kafka.connect.converters.ByteArrayConverter
                offset.storage.file.filename=mirror-offsets
                plugin.discovery=service_load
                """.formatted(Recorder.bootstrap)));
        for (String connector : List.of("MirrorSourceConnector", "MirrorHeartbeatConnector", "MirrorCheckpointConnector")) {
            files.add(ConnectApp.file(connector, """
                    name=%1$s
                    connector.class=org.apache.kafka.connect.mirror.%1$s
                    source.cluster.alias=main
                    target.cluster.alias=dr
                    source.cluster.bootstrap.servers=%2$s
                    target.cluster.bootstrap.servers=%2$s
                    topics=stock
                    groups=pickers
                    replication.factor=1
                    offset-syncs.topic.replication.factor=1
                    checkpoints.topic.replication.factor=1
                    heartbeats.topic.replication.factor=1
                    emit.checkpoints.interval.seconds=1
                    sync.topic.acls.enabled=false
                    """.formatted(connector, Recorder.bootstrap)));
        }
        new Thread(() -> ConnectStandalone.main(files.toArray(String[]::new))).start();

        print("heartbeats", 1, record -> {
            Heartbeat beat = Heartbeat.deserializeRecord(record);
            return Map.of("/key/source", beat.sourceClusterAlias(), "/key/target", beat.targetClusterAlias(),
                    "/value/time", time(beat.timestamp()));
        });
        print("mm2-offset-syncs.dr.internal", 1, record -> {
            OffsetSync sync = OffsetSync.deserializeRecord(record);
            return Map.of("/key/topic", sync.topicPartition().topic(), "/key/partition", sync.topicPartition().partition(),
                    "/value/upstream_offset", sync.upstreamOffset(), "/value/offset", sync.downstreamOffset());
        });
        print("main.checkpoints.internal", 1, record -> {
            Checkpoint point = Checkpoint.deserializeRecord(record);
            return Map.of("/key/group", point.consumerGroupId(), "/key/topic", point.topicPartition().topic(),
                    "/key/partition", point.topicPartition().partition(), "/value/upstream_offset", point.upstreamOffset(),
                    "/value/offset", point.downstreamOffset(), "/value/metadata", point.metadata());
        });
    }

    /** The Avro key is a record with one string, behind Confluent's frame for the schema id 1. */
    static byte[] key(String kind) {
        return switch (kind) {
            case "text" -> "user-7".getBytes(UTF_8);
            case "json" -> "{\"id\":\"user-7\"}".getBytes(UTF_8);
            case "avro" -> "\0\0\0\0\1\fuser-7".getBytes(UTF_8);
            default -> ByteBuffer.allocate(8).putLong(300).array();
        };
    }

    /** Each kind of key is counted in windows of a minute, and in sessions. Two records come, five seconds apart. */
    static void windows(Admin admin) throws Exception {
        Serde<byte[]> bytes = Serdes.ByteArray();
        StreamsBuilder builder = new StreamsBuilder();
        try (var producer = producer(Recorder.client())) {
            for (String kind : KEY_KINDS) {
                for (String topic : List.of(kind, kind + "-minutes", kind + "-sessions")) {
                    create(admin, topic);
                }
                for (long second : List.of(1L, 6L)) {
                    producer.send(new ProducerRecord<>(kind, 0, START + second * 1000, key(kind), new byte[1])).get();
                }
                var grouped = builder.stream(kind, Consumed.with(bytes, bytes)).groupByKey();
                Serde<Windowed<byte[]>> timed = WindowedSerdes.timeWindowedSerdeFrom(byte[].class, MINUTE);
                grouped.windowedBy(TimeWindows.ofSizeWithNoGrace(Duration.ofMinutes(1)))
                        .count(Materialized.as(kind + "-minutes"))
                        .toStream().to(kind + "-minutes", Produced.with(timed, Serdes.Long()));
                grouped.windowedBy(SessionWindows.ofInactivityGapWithNoGrace(Duration.ofMinutes(1)))
                        .count(Materialized.as(kind + "-sessions"))
                        .toStream().to(kind + "-sessions", Produced.with(WindowedSerdes.sessionWindowedSerdeFrom(byte[].class), Serdes.Long()));
            }
        }
        // A join's stores number their records.
        create(admin, "other");
        builder.stream("text", Consumed.with(bytes, bytes)).join(builder.stream("other", Consumed.with(bytes, bytes)),
                (left, right) -> left, JoinWindows.ofTimeDifferenceWithNoGrace(Duration.ofMinutes(1)),
                StreamJoined.with(bytes, bytes, bytes).withStoreName("pairs"));
        Map<String, Object> settings = Recorder.client();
        settings.put("application.id", "counts");
        settings.put("state.dir", "state");
        settings.put("statestore.cache.max.bytes", 0);
        settings.put("dsl.store.suppliers.class", BuiltInDslStoreSuppliers.InMemoryDslStoreSuppliers.class);
        new KafkaStreams(builder.build(), new StreamsConfig(settings)).start();

        Function<ConsumerRecord<byte[], byte[]>, Map<String, Object>> session = record -> {
            Window window = new SessionWindowedDeserializer<>(new ByteArrayDeserializer()).deserialize("", record.key()).window();
            return Map.of("/key/window_start", time(window.start()), "/key/window_end", time(window.end()));
        };
        for (String kind : KEY_KINDS) {
            print(kind + "-minutes", 1, record -> Map.of("/key/window_start", time(START)));
            print("counts-" + kind + "-minutes-changelog", 1, record -> Map.of("/key/window_start", time(START), "/key/sequence", 0));
            print(kind + "-sessions", 3, session);
            print("counts-" + kind + "-sessions-changelog", 3, session);
        }
        print("counts-pairs-this-join-store-changelog", 2,
                record -> Map.of("/key/window_start", time(record.timestamp()), "/key/sequence", record.offset() + 1));
    }

    static String time(long millis) {
        return new DateTimeFormatterBuilder().appendInstant(3).toFormatter().format(Instant.ofEpochMilli(millis));
    }

    /** The first `count` records of a topic, once it has them. */
    static void print(String topic, int count, Function<ConsumerRecord<byte[], byte[]>, Map<String, Object>> expected)
            throws Exception {
        try (var consumer = consumer(Recorder.client())) {
            for (long end = System.nanoTime() + Recorder.PATIENCE.toNanos(); count > 0; ) {
                if (System.nanoTime() > end) {
                    throw new IllegalStateException(topic + " lacks " + count + " records");
                }
                if (consumer.assignment().isEmpty()) {
                    Thread.sleep(100);
                    consumer.assign(consumer.partitionsFor(topic).stream().map(info -> new TopicPartition(topic, info.partition())).toList());
                    consumer.seekToBeginning(consumer.assignment());
                    continue;
                }
                for (var record : consumer.poll(Duration.ofMillis(200))) {
                    if (count-- > 0) {
                        Map<String, Object> line = new LinkedHashMap<>();
                        line.put("topic", topic);
                        line.put("key", record.key());
                        line.put("value", record.value());
                        line.put("expected", new TreeMap<>(expected.apply(record)));
                        System.out.println(new ObjectMapper().writeValueAsString(line));
                    }
                }
            }
        }
    }
}
