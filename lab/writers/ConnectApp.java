import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.*;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.connect.cli.ConnectStandalone;
import org.apache.kafka.connect.connector.Task;
import org.apache.kafka.connect.sink.*;

/** A Kafka Connect worker with a sink for each topic. The converter fails before a record reaches the sink. */
public class ConnectApp extends SinkConnector {
    static void start(String... topics) throws IOException {
        List<String> files = new ArrayList<>();
        files.add(file("worker", """
                bootstrap.servers=%s
                listeners=http://127.0.0.1:0
                key.converter=org.apache.kafka.connect.storage.StringConverter
                value.converter=org.apache.kafka.connect.json.JsonConverter
                header.converter=org.apache.kafka.connect.converters.ByteArrayConverter
                offset.storage.file.filename=offsets
                plugin.discovery=service_load
                """.formatted(Recorder.bootstrap)));
        for (String topic : topics) {
            files.add(file(topic, """
                    name=%1$s-sink
                    connector.class=ConnectApp
                    topics=%1$s
                    errors.tolerance=all
                    errors.deadletterqueue.topic.name=%1$s-dlt
                    errors.deadletterqueue.context.headers.enable=true
                    """.formatted(topic)));
        }
        new Thread(() -> ConnectStandalone.main(files.toArray(String[]::new))).start();
    }

    static String file(String name, String settings) throws IOException {
        return Files.writeString(Path.of(name + ".properties"), settings).toString();
    }

    @Override public String version() { return "1"; }
    @Override public ConfigDef config() { return new ConfigDef(); }
    @Override public Class<? extends Task> taskClass() { return Idle.class; }
    @Override public List<Map<String, String>> taskConfigs(int most) { return List.of(Map.of()); }
    @Override public void start(Map<String, String> settings) {}
    @Override public void stop() {}

    public static class Idle extends SinkTask {
        @Override public String version() { return "1"; }
        @Override public void start(Map<String, String> settings) {}
        @Override public void put(Collection<SinkRecord> records) {}
        @Override public void stop() {}
    }
}
