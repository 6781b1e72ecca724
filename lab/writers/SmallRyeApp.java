import jakarta.enterprise.context.ApplicationScoped;
import jakarta.enterprise.inject.se.SeContainerInitializer;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.eclipse.microprofile.reactive.messaging.Incoming;

/** SmallRye Reactive Messaging, as Quarkus uses it. `mails` goes through two retry topics first. */
@ApplicationScoped
public class SmallRyeApp {
    /** By the record's value. */
    static final Map<String, Integer> deliveries = new ConcurrentHashMap<>();

    static void start() {
        for (String topic : List.of("tickets", "seats", "mails")) {
            Map.of("connector", "smallrye-kafka",
                    "bootstrap.servers", Recorder.bootstrap,
                    "group.id", topic + "-desk",
                    "auto.offset.reset", "earliest",
                    "value.deserializer", StringDeserializer.class.getName(),
                    "tracing-enabled", "false",
                    "failure-strategy", topic.equals("mails") ? "delayed-retry-topic" : "dead-letter-queue",
                    "delayed-retry-topic.topics", "mails_retry_100,mails_retry_200",
                    "dead-letter-queue.topic", topic + "-dlt")
                    .forEach((key, value) -> System.setProperty("mp.messaging.incoming." + topic + "." + key, value));
        }
        SeContainerInitializer.newInstance().addBeanClasses(SmallRyeApp.class).initialize();
    }

    @Incoming("tickets")
    @Incoming("seats")
    @Incoming("mails")
    public void consume(String value) {
        deliveries.merge(value, 1, Integer::sum);
        throw Recorder.failure();
    }
}
