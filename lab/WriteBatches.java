import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Base64;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.internals.RecordHeader;
import org.apache.kafka.common.record.*;
import org.apache.kafka.common.record.internal.*;

/**
 * Prints tests/fixtures/batches.txt: three records in each format and codec, as Kafka's own code writes them.
 * No broker from 4.0 on takes formats 0 and 1 from a producer, but each still serves them from old segments.
 *
 * <p>java -cp "$HOME/.cache/kafka-lab/libs-4.4.0/*" lab/WriteBatches.java
 */
public class WriteBatches {
    private static byte[] bytes(String text) {
        return text.getBytes(StandardCharsets.UTF_8);
    }

    public static void main(String[] arguments) {
        for (byte format = 0; format <= 2; format++) {
            for (CompressionType codec : CompressionType.values()) {
                for (TimestampType times : new TimestampType[] {TimestampType.CREATE_TIME, TimestampType.LOG_APPEND_TIME}) {
                    boolean exists = (format == 2 || codec != CompressionType.ZSTD) && (format > 0 || times == TimestampType.CREATE_TIME);
                    if (exists) {
                        System.out.println(format + " " + codec.name + " " + times.name + " " + batch(format, codec, times));
                    }
                }
            }
        }
    }

    private static String batch(byte format, CompressionType codec, TimestampType times) {
        long appended = times == TimestampType.LOG_APPEND_TIME ? 9_000 : RecordBatch.NO_TIMESTAMP;
        MemoryRecordsBuilder builder =
                MemoryRecords.builder(ByteBuffer.allocate(1024), format, Compression.of(codec).build(), times, 100, appended);
        Header[] headers = format == 2 ? new Header[] {new RecordHeader("a\0b", bytes("1")), new RecordHeader("n", null)} : new Header[0];
        builder.appendWithOffset(100, 2_000, bytes("key"), bytes("order ".repeat(20)), headers);
        builder.appendWithOffset(101, 1_000, null, bytes(""));
        builder.appendWithOffset(105, 3_000, bytes("gone"), null);
        ByteBuffer written = builder.build().buffer();
        byte[] copy = new byte[written.remaining()];
        written.get(copy);
        return Base64.getEncoder().encodeToString(copy);
    }
}
