package klane;

import io.apicurio.common.apps.config.DynamicConfigPropertyList;
import java.util.Collections;
import javax.enterprise.inject.Produces;
import javax.inject.Singleton;

/** Apicurio needs a list of the settings that can change while it runs. The lab changes none. */
public class FixedSettings {
    @Produces
    @Singleton
    DynamicConfigPropertyList changeable() {
        return new DynamicConfigPropertyList(Collections.emptyList());
    }
}
