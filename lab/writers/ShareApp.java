import java.time.Duration;
import java.util.*;
import org.apache.kafka.clients.admin.*;
import org.apache.kafka.clients.consumer.AcknowledgeType;
import org.apache.kafka.clients.consumer.KafkaShareConsumer;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

/** A share group that rejects every record, so that the broker writes a dead letter (KIP-1191). */
public class ShareApp {
    static void start(Admin admin, String topic, boolean copiesRecord) throws Exception {
        var features = admin.describeFeatures().featureMetadata().get().finalizedFeatures();
        if (features.get("share.version").maxVersionLevel() < 2) {
            var upgrade = new FeatureUpdate((short) 2, FeatureUpdate.UpgradeType.UPGRADE);
            admin.updateFeatures(Map.of("share.version", upgrade), new UpdateFeaturesOptions()).all().get();
        }
        var dead = new NewTopic(topic + "-dlt", 2, (short) 1).configs(Map.of("errors.deadletterqueue.group.enable", "true"));
        admin.createTopics(List.of(new NewTopic(topic, 2, (short) 1), dead)).all().get();

        String group = topic + "-workers";
        List<AlterConfigOp> configs = new ArrayList<>();
        Map.of("share.auto.offset.reset", "earliest",
                "errors.deadletterqueue.topic.name", topic + "-dlt",
                "errors.deadletterqueue.copy.record.enable", String.valueOf(copiesRecord))
                .forEach((key, value) -> configs.add(new AlterConfigOp(new ConfigEntry(key, value), AlterConfigOp.OpType.SET)));
        admin.incrementalAlterConfigs(Map.of(new ConfigResource(ConfigResource.Type.GROUP, group), configs)).all().get();

        Map<String, Object> settings = Recorder.client();
        settings.put("group.id", group);
        settings.put("share.acknowledgement.mode", "explicit");
        new Thread(() -> {
            var consumer = new KafkaShareConsumer<>(settings, new ByteArrayDeserializer(), new ByteArrayDeserializer());
            consumer.subscribe(List.of(topic));
            while (true) {
                consumer.poll(Duration.ofSeconds(1)).forEach(record -> consumer.acknowledge(record, AcknowledgeType.REJECT));
                consumer.commitSync();
            }
        }).start();
    }
}
