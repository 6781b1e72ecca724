import com.fasterxml.jackson.databind.ObjectMapper;
import io.apicurio.registry.utils.converter.avro.AvroData;
import io.debezium.embedded.Connect;
import io.debezium.engine.DebeziumEngine;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.sql.DriverManager;
import java.sql.Statement;
import java.util.*;
import java.util.concurrent.*;
import org.apache.avro.Schema;
import org.apache.avro.file.CodecFactory;
import org.apache.avro.file.DataFileWriter;
import org.apache.avro.generic.GenericData;
import org.apache.avro.generic.GenericDatumWriter;
import org.apache.avro.io.EncoderFactory;
import org.apache.avro.message.BinaryMessageEncoder;
import org.apache.kafka.connect.json.JsonConverter;
import org.apache.kafka.connect.source.SourceRecord;

/** Changes a table, and prints each event as Kafka's JSON converter and Apicurio's Avro converter write it. */
public class ChangeRecorder {
    static final String COLUMNS = """
            (id int primary key, qty int, status text, total numeric, price numeric(10,2), day date, opens time(3),
             closes time, seen timestamp(3), at timestamp, sent timestamptz, rates numeric(4,1)[])""";
    static final String FIRST_ROW = """
            (1, 4, 'NEW', 150.255, -19.90, '2024-05-01', '08:30:00.250', '17:45:10.000001', '2024-05-01 12:00:00.123',
             '2024-05-01 12:00:00.123456', '2024-05-01 14:00:00+02', '{1.5,-2.0}')""";
    static final String EXTREME_ROW = """
            (2, 0, null, 123456789012345678901234567890.5, 0, '1969-12-31', '00:00', '23:59:59.999999',
             '0001-01-01 00:00', 'infinity', null, null)""";

    static String port;
    static final BlockingQueue<SourceRecord> events = new LinkedBlockingQueue<>();

    public static void main(String[] arguments) {
        port = arguments[0];
        try (var connection = DriverManager.getConnection("jdbc:postgresql://127.0.0.1:" + port + "/postgres?user=postgres")) {
            Statement sql = connection.createStatement();
            recordOrders(sql);
            recordConnectTypes(sql);
        } catch (Exception error) {
            error.printStackTrace();
            Runtime.getRuntime().halt(1);
        }
        Runtime.getRuntime().halt(0);
    }

    static void recordOrders(Statement sql) throws Exception {
        sql.execute("create table orders " + COLUMNS + "; insert into orders values " + FIRST_ROW);
        sql.execute("alter table orders replica identity full");
        start("orders", "adaptive");
        print("snapshot", next());
        sql.execute("insert into orders values " + EXTREME_ROW);
        print("insert", next());
        sql.execute("update orders set qty = 12 where id = 1");
        SourceRecord update = next();
        print("update", update);
        printEncodings(update);
        sql.execute("update orders set status = 'PAID', total = 99.5, day = '2024-06-01' where id = 1");
        print("update-several", next());
        sql.execute("delete from orders where id = 2");
        print("delete", next());
        sql.execute("alter table orders replica identity default");
        sql.execute("update orders set qty = 13 where id = 1");
        print("update-without-before", next());
        sql.execute("truncate orders");
        print("truncate", next());
    }

    /** In this mode Debezium uses Connect's own date, time and timestamp. */
    static void recordConnectTypes(Statement sql) throws Exception {
        sql.execute("create table legacy " + COLUMNS + "; insert into legacy values " + FIRST_ROW);
        start("legacy", "connect");
        print("connect-types", next());
    }

    static void start(String table, String timePrecision) {
        Properties settings = new Properties();
        settings.putAll(Map.of("name", table, "slot.name", table, "publication.name", table, "topic.prefix", table,
                "table.include.list", "public." + table, "time.precision.mode", timePrecision,
                "skipped.operations", "none", "tombstones.on.delete", "false"));
        settings.putAll(Map.of("connector.class", "io.debezium.connector.postgresql.PostgresConnector",
                "offset.storage", "org.apache.kafka.connect.storage.MemoryOffsetBackingStore", "plugin.name", "pgoutput",
                "database.hostname", "127.0.0.1", "database.port", port, "database.user", "postgres",
                "database.password", "none", "database.dbname", "postgres"));
        var engine = DebeziumEngine.create(Connect.class).using(settings).notifying(event -> events.add(event.value()))
                .using((DebeziumEngine.CompletionCallback) (success, message, error) -> Runtime.getRuntime().halt(1));
        new Thread(engine.build()).start();
    }

    static SourceRecord next() throws InterruptedException {
        return Objects.requireNonNull(events.poll(1, TimeUnit.MINUTES), "no event came");
    }

    static void print(String name, SourceRecord event) throws IOException {
        AvroData converter = new AvroData(10);
        Schema schema = converter.fromConnectSchema(event.valueSchema());
        ByteArrayOutputStream avro = new ByteArrayOutputStream();
        new GenericDatumWriter<>(schema).write(converter.fromConnectData(event.valueSchema(), event.value()),
                EncoderFactory.get().directBinaryEncoder(avro, null));

        Map<String, Object> line = new LinkedHashMap<>();
        line.put("case", name);
        line.put("json", json(event, "base64"));
        if (name.equals("update")) {
            line.put("json_with_numeric_decimals", json(event, "numeric"));
        }
        line.put("avro_schema", schema.toString());
        line.put("avro", avro.toByteArray());
        System.out.println(new ObjectMapper().writeValueAsString(line));
    }

    static String json(SourceRecord event, String decimals) {
        try (JsonConverter converter = new JsonConverter()) {
            converter.configure(Map.of("decimal.format", decimals), false);
            byte[] bytes = converter.fromConnectData(event.topic(), event.valueSchema(), event.value());
            return new String(bytes, StandardCharsets.UTF_8);
        }
    }

    /** The event in Avro's single-object encoding, and in container files that have it twice, in two blocks. */
    static void printEncodings(SourceRecord event) throws IOException {
        AvroData converter = new AvroData(10);
        Schema schema = converter.fromConnectSchema(event.valueSchema());
        Object datum = converter.fromConnectData(event.valueSchema(), event.value());
        ByteBuffer single = new BinaryMessageEncoder<>(GenericData.get(), schema).encode(datum);

        Map<String, Object> line = new LinkedHashMap<>();
        line.put("case", "encodings");
        line.put("single_object", Arrays.copyOf(single.array(), single.limit()));
        for (String codec : List.of("null", "deflate", "snappy", "zstandard", "bzip2")) {
            ByteArrayOutputStream file = new ByteArrayOutputStream();
            try (var writer = new DataFileWriter<>(new GenericDatumWriter<>(schema))) {
                writer.setCodec(CodecFactory.fromString(codec)).create(schema, file).append(datum);
                writer.sync();
                writer.append(datum);
            }
            line.put(codec, file.toByteArray());
        }
        System.out.println(new ObjectMapper().writeValueAsString(line));
    }
}
