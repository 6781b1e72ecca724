import com.amazonaws.services.schemaregistry.serializers.GlueSchemaRegistryKafkaSerializer;
import com.amazonaws.services.schemaregistry.serializers.json.JsonDataWithSchema;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.header.internals.RecordHeaders;

/** Writes one order in each of Glue's formats, with and without zlib. The arguments are moto's URL and a topic. */
public class WriteGlue {
    public static void main(String[] arguments) throws Exception {
        String payload = "{\"id\":7,\"buyer\":{\"email\":\"ann@example.com\"}}";
        Object json = JsonDataWithSchema.builder("{\"type\":\"object\"}", payload).build();
        Map<String, Object> samples = Map.of("AVRO", Samples.avro("Buyer"), "PROTOBUF", Samples.protobuf(), "JSON", json);
        for (String format : List.of("AVRO", "PROTOBUF", "JSON")) {
            for (String compression : List.of("NONE", "ZLIB")) {
                GlueSchemaRegistryKafkaSerializer serializer = new GlueSchemaRegistryKafkaSerializer();
                serializer.configure(Map.of(
                    "endpoint", arguments[0], "region", "eu-west-1", "schemaAutoRegistrationEnabled", true,
                    "schemaName", format.toLowerCase(), "dataFormat", format, "compression", compression), false);
                Samples.print(arguments[1], serializer.serialize(arguments[1], samples.get(format)), new RecordHeaders());
            }
        }
        // The library leaves threads running.
        System.exit(0);
    }
}
