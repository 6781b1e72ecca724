import com.google.protobuf.DescriptorProtos.FileDescriptorProto;
import com.google.protobuf.Descriptors.FileDescriptor;
import com.google.protobuf.DynamicMessage;
import com.google.protobuf.TextFormat;
import java.util.Base64;
import org.apache.avro.Schema;
import org.apache.avro.generic.GenericRecord;
import org.apache.avro.generic.GenericRecordBuilder;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.Headers;

/** The records that both serializers are given, and how their output is printed. */
class Samples {
    static GenericRecord avro(String name) {
        Schema schema = new Schema.Parser().parse("""
            {"type": "record", "name": "Order", "namespace": "shop", "fields": [
              {"name": "id", "type": "long"},
              {"name": "buyer", "type": {"type": "record", "name": "%s", "fields": [{"name": "email", "type": "string"}]}}
            ]}""".formatted(name));
        GenericRecord buyer =
            new GenericRecordBuilder(schema.getField("buyer").schema()).set("email", "ann@example.com").build();
        return new GenericRecordBuilder(schema).set("id", 7L).set("buyer", buyer).build();
    }

    /** Order is the second message as declared, and the fourth by name, after a map's hidden message. */
    static DynamicMessage protobuf() throws Exception {
        FileDescriptorProto file = TextFormat.parse("""
            name: "order.proto" package: "shop" syntax: "proto3"
            message_type { name: "Refund" field { name: "reason" number: 1 type: TYPE_STRING label: LABEL_OPTIONAL } }
            message_type {
              name: "Order"
              field { name: "id" number: 1 type: TYPE_INT64 label: LABEL_OPTIONAL }
              field { name: "buyer" number: 2 type: TYPE_MESSAGE type_name: ".shop.Buyer" label: LABEL_OPTIONAL }
            }
            message_type { name: "Buyer" field { name: "email" number: 1 type: TYPE_STRING label: LABEL_OPTIONAL } }
            message_type {
              name: "Cart"
              field { name: "items" number: 1 type: TYPE_MESSAGE type_name: ".shop.Cart.ItemsEntry" label: LABEL_REPEATED }
              nested_type {
                name: "ItemsEntry" options { map_entry: true }
                field { name: "key" number: 1 type: TYPE_STRING label: LABEL_OPTIONAL }
                field { name: "value" number: 2 type: TYPE_INT32 label: LABEL_OPTIONAL }
              }
            }""", FileDescriptorProto.class);
        DynamicMessage.Builder order =
            DynamicMessage.newBuilder(FileDescriptor.buildFrom(file, new FileDescriptor[0]).findMessageTypeByName("Order"));
        TextFormat.merge("id: 7 buyer { email: 'ann@example.com' }", order);
        return order.build();
    }

    /** One line: the topic, the value in base64, and each header as NAME=BASE64. */
    static void print(String topic, byte[] value, Headers headers) {
        StringBuilder line = new StringBuilder(topic + " " + Base64.getEncoder().encodeToString(value));
        for (Header header : headers) {
            line.append(" " + header.key() + "=" + Base64.getEncoder().encodeToString(header.value()));
        }
        System.out.println(line);
    }
}
