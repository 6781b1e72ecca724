import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.serialization.*;
import org.springframework.context.annotation.*;
import org.springframework.kafka.annotation.*;
import org.springframework.kafka.config.ConcurrentKafkaListenerContainerFactory;
import org.springframework.kafka.core.*;
import org.springframework.kafka.listener.DeadLetterPublishingRecoverer;
import org.springframework.kafka.listener.DefaultErrorHandler;
import org.springframework.kafka.support.serializer.DelegatingByTypeSerializer;
import org.springframework.kafka.support.serializer.ErrorHandlingDeserializer;
import org.springframework.scheduling.TaskScheduler;
import org.springframework.scheduling.concurrent.ThreadPoolTaskScheduler;
import org.springframework.util.backoff.FixedBackOff;

/** Spring Kafka: one listener behind the plain recoverer, and one behind retry topics. */
@Configuration
@EnableKafka
public class SpringApp {
    /** How often a listener was given each value. */
    static final Map<String, Integer> deliveries = new ConcurrentHashMap<>();

    static void start() {
        new AnnotationConfigApplicationContext(SpringApp.class, Listeners.class);
    }

    @Bean
    KafkaTemplate<Object, Object> kafkaTemplate() {
        Map<Class<?>, Serializer<?>> byType =
                Map.of(String.class, new StringSerializer(), byte[].class, new ByteArraySerializer());
        var serializer = new DelegatingByTypeSerializer(byType);
        return new KafkaTemplate<>(new DefaultKafkaProducerFactory<>(Recorder.client(), serializer, serializer));
    }

    @Bean
    ConcurrentKafkaListenerContainerFactory<String, String> kafkaListenerContainerFactory() {
        Map<String, Object> settings = Recorder.client();
        settings.put("auto.offset.reset", "earliest");
        Deserializer<String> keys = new ErrorHandlingDeserializer<String>((topic, key) -> Recorder.readKey(key)).keyDeserializer(true);
        var factory = new ConcurrentKafkaListenerContainerFactory<String, String>();
        factory.setConsumerFactory(new DefaultKafkaConsumerFactory<>(settings, keys, new StringDeserializer()));
        var recoverer = new DeadLetterPublishingRecoverer(kafkaTemplate());
        factory.setCommonErrorHandler(new DefaultErrorHandler(recoverer, new FixedBackOff(0, 0)));
        return factory;
    }

    @Bean
    TaskScheduler scheduler() {
        return new ThreadPoolTaskScheduler();
    }

    public static class Listeners {
        @KafkaListener(groupId = "billing", topics = {"orders", "refunds"})
        public void once(ConsumerRecord<String, String> record) {
            deliveries.merge(record.value(), 1, Integer::sum);
            throw Recorder.failure();
        }

        @RetryableTopic(attempts = "3", autoCreateTopics = "false", autoStartDltHandler = "false")
        @KafkaListener(groupId = "ledger", topics = "payments")
        public void withRetries(ConsumerRecord<String, String> record) {
            once(record);
        }
    }
}
