import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.springframework.boot.context.config.ConfigDataEnvironmentPostProcessor;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.boot.context.properties.source.ConfigurationPropertySources;
import org.springframework.boot.kafka.autoconfigure.KafkaProperties;
import org.springframework.core.env.MapPropertySource;
import org.springframework.core.env.StandardEnvironment;
import org.springframework.core.env.SystemEnvironmentPropertySource;

/** For each line of cases.txt, a file and some variables, prints how Spring Boot's consumer would connect. */
public class ReadSettings {
    public static void main(String[] arguments) throws Exception {
        Path folder = Path.of(arguments[0]);
        for (String line : Files.readAllLines(folder.resolve("cases.txt"))) {
            System.out.println("> " + line);
            new TreeMap<>(consumerProperties(folder, line.split(" "))).forEach(ReadSettings::print);
        }
    }

    static Map<String, Object> consumerProperties(Path folder, String[] words) {
        Map<String, Object> variables = new HashMap<>();
        for (String word : List.of(words).subList(1, words.length)) {
            String[] pair = word.split("=", 2);
            variables.put(pair[0], pair[1]);
        }
        StandardEnvironment environment = new StandardEnvironment();
        String name = StandardEnvironment.SYSTEM_ENVIRONMENT_PROPERTY_SOURCE_NAME;
        environment.getPropertySources().replace(name, new SystemEnvironmentPropertySource(name, variables));
        Map<String, Object> location = Map.of("spring.config.location", "file:" + folder.resolve(words[0]));
        environment.getPropertySources().addFirst(new MapPropertySource("location", location));
        ConfigurationPropertySources.attach(environment);
        ConfigDataEnvironmentPostProcessor.applyTo(environment);
        return Binder.get(environment).bind("spring.kafka", KafkaProperties.class).get().buildConsumerProperties();
    }

    static void print(String key, Object value) {
        if (key.matches("(bootstrap|security|sasl|ssl|schema|basic)\\..*")) {
            String text = value instanceof List<?> ? value.toString().replaceAll("[\\[\\] ]", "") : value.toString();
            System.out.println(key + "=" + text.replace(Path.of("").toAbsolutePath() + "/", ""));
        }
    }
}
