import java.util.Map;
import org.apache.kafka.common.serialization.*;
import org.apache.kafka.streams.*;
import org.apache.kafka.streams.errors.LogAndContinueExceptionHandler;
import org.apache.kafka.streams.errors.LogAndContinueProcessingExceptionHandler;
import org.apache.kafka.streams.kstream.Consumed;

/** A Kafka Streams application for each topic, with the dead-letter queue of KIP-1034. */
public class StreamsApp {
    static void start(String... topics) {
        Serde<String> keys = Serdes.serdeFrom(new StringSerializer(), (topic, key) -> Recorder.readKey(key));
        for (String topic : topics) {
            StreamsBuilder builder = new StreamsBuilder();
            builder.stream(topic, Consumed.with(keys, Serdes.String())).foreach((key, value) -> {
                throw Recorder.failure();
            });
            Map<String, Object> settings = Recorder.client();
            settings.put("application.id", topic + "-counter");
            settings.put("state.dir", "state");
            settings.put("errors.dead.letter.queue.topic.name", topic + "-dlt");
            settings.put("processing.exception.handler", LogAndContinueProcessingExceptionHandler.class);
            settings.put("deserialization.exception.handler", LogAndContinueExceptionHandler.class);
            new KafkaStreams(builder.build(), new StreamsConfig(settings)).start();
        }
    }
}
