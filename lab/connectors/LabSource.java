import java.util.*;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.connect.connector.Task;
import org.apache.kafka.connect.source.*;

/** A source that writes one record to the topic in `into` each time that it starts. */
public class LabSource extends SourceConnector {
    private Map<String, String> settings;

    @Override public String version() { return "1"; }
    @Override public ConfigDef config() { return new ConfigDef(); }
    @Override public Class<? extends Task> taskClass() { return Writing.class; }
    @Override public List<Map<String, String>> taskConfigs(int most) { return List.of(settings); }
    @Override public void start(Map<String, String> settings) { this.settings = settings; }
    @Override public void stop() {}

    public static class Writing extends SourceTask {
        private final Deque<SourceRecord> unsent = new ArrayDeque<>();

        @Override public void start(Map<String, String> settings) {
            unsent.add(new SourceRecord(Map.of(), Map.of(), settings.get("into"), null, "started"));
        }

        @Override public List<SourceRecord> poll() throws InterruptedException {
            Thread.sleep(200);
            return unsent.isEmpty() ? null : List.of(unsent.remove());
        }

        @Override public String version() { return "1"; }
        @Override public void stop() {}
    }
}
