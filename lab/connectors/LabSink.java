import java.util.*;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.common.config.ConfigDef.Importance;
import org.apache.kafka.common.config.ConfigDef.Type;
import org.apache.kafka.common.config.ConfigException;
import org.apache.kafka.connect.connector.Task;
import org.apache.kafka.connect.errors.ConnectException;
import org.apache.kafka.connect.sink.*;

/** A sink that drops its records, and is as careless with its secrets as some real ones are. */
public class LabSink extends SinkConnector {
    private Map<String, String> settings;

    @Override public ConfigDef config() {
        ConfigDef.Validator quotesIt = (name, value) -> {
            if (value != null && value.toString().startsWith("bad:")) throw new ConfigException(name, value, "No driver");
        };
        return new ConfigDef()
                // Only its type says that it is a secret.
                .define("store.phrase", Type.PASSWORD, null, Importance.LOW, "")
                .define("store.url", Type.STRING, null, quotesIt, Importance.LOW, "")
                .define("batch.size", Type.INT, 1, ConfigDef.Range.atLeast(1), Importance.LOW, "")
                .define("fail.on.start", Type.BOOLEAN, false, Importance.LOW, "")
                .define("fixed.offsets", Type.BOOLEAN, false, Importance.LOW, "");
    }

    @Override public boolean alterOffsets(Map<String, String> settings, Map<TopicPartition, Long> offsets) {
        if (Boolean.parseBoolean(settings.get("fixed.offsets"))) throw new UnsupportedOperationException();
        return true;
    }

    @Override public String version() { return "1"; }
    @Override public Class<? extends Task> taskClass() { return Dropping.class; }
    @Override public List<Map<String, String>> taskConfigs(int most) { return Collections.nCopies(most, settings); }
    @Override public void start(Map<String, String> settings) { this.settings = settings; }
    @Override public void stop() {}

    public static class Dropping extends SinkTask {
        @Override public void start(Map<String, String> settings) {
            if (!Boolean.parseBoolean(settings.get("fail.on.start"))) return;
            String login = settings.get("store.url") + " refused " + settings.get("store.phrase");
            throw new ConnectException("Cannot start with " + new TreeMap<>(settings), new IllegalStateException(login));
        }

        @Override public String version() { return "1"; }
        @Override public void put(Collection<SinkRecord> records) {}
        @Override public void stop() {}
    }
}
