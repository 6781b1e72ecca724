import io.apicurio.registry.serde.avro.AvroKafkaSerializer;
import io.apicurio.registry.serde.protobuf.ProtobufKafkaSerializer;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.header.internals.RecordHeaders;
import org.apache.kafka.common.serialization.Serializer;

/** Writes one order with each kind of id in each place. The arguments are the registry's URL and a topic's stem. */
public class WriteApicurio {
    static String url;

    public static void main(String[] arguments) throws Exception {
        url = arguments[0];
        String stem = arguments[1];
        // One schema under several names makes global ids run ahead of content ids. Further schemas give those a meaning.
        for (int other = 0; other < 3; other++) {
            serialize(new AvroKafkaSerializer<>(), stem + "-other" + other, Samples.avro("Other"), Map.of(), new RecordHeaders());
        }
        for (String kind : List.of("globalId", "contentId")) {
            for (String place : List.of("header", "8", "4")) {
                Map<String, Object> settings = new HashMap<>(Map.of(
                    "apicurio.registry.use-id", kind, "apicurio.registry.headers.enabled", place.equals("header")));
                if (place.equals("4")) {
                    settings.put("apicurio.registry.id-handler", "io.apicurio.registry.serde.Legacy4ByteIdHandler");
                }
                write(new AvroKafkaSerializer<>(), stem + "-avro", Samples.avro("Buyer"), settings);
                write(new ProtobufKafkaSerializer<>(), stem + "-protobuf", Samples.protobuf(), settings);
            }
        }
        write(new AvroKafkaSerializer<>(), stem + "-avro", Samples.avro("Buyer"), Map.of("apicurio.registry.avro.encoding", "JSON"));
        for (int other = 3; other < 7; other++) {
            String name = "Other" + other + "_" + Math.abs(stem.hashCode());
            serialize(new AvroKafkaSerializer<>(), stem + "-other" + other, Samples.avro(name), Map.of(), new RecordHeaders());
        }
        // The library leaves threads running.
        System.exit(0);
    }

    static <T> void write(Serializer<T> serializer, String topic, T data, Map<String, Object> settings) {
        RecordHeaders headers = new RecordHeaders();
        Samples.print(topic, serialize(serializer, topic, data, settings, headers), headers);
    }

    static <T> byte[] serialize(Serializer<T> serializer, String topic, T data, Map<String, Object> own, RecordHeaders headers) {
        Map<String, Object> settings = new HashMap<>(own);
        settings.put("apicurio.registry.url", url);
        settings.put("apicurio.registry.auto-register", true);
        serializer.configure(settings, false);
        return serializer.serialize(topic, headers, data);
    }
}
