import java.io.IOException;
import java.io.OutputStream;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.connect.cli.ConnectDistributed;

/** A distributed worker whose arguments are its settings. It ends with its stdin, so that it never outlives a test. */
public class LabWorker {
    public static void main(String[] arguments) throws IOException {
        Map<String, String> settings = new HashMap<>();
        for (String argument : arguments) {
            String[] pair = argument.split("=", 2);
            settings.put(pair[0], pair[1]);
        }
        new Thread(() -> new ConnectDistributed().startConnect(settings)).start();
        System.in.transferTo(OutputStream.nullOutputStream());
        // Leaving the group waits for a Kafka that may be gone by now.
        CompletableFuture.delayedExecutor(5, TimeUnit.SECONDS).execute(() -> Runtime.getRuntime().halt(0));
        System.exit(0);
    }
}
