import java.util.Map;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.server.policy.CreateTopicPolicy;

/** Refuses a high size limit, as a hosted Kafka does, and any limit at all for a topic of dead letters. */
public class SmallRecords implements CreateTopicPolicy {
    public void validate(RequestMetadata request) {
        String limit = request.configs().get("max.message.bytes");
        if (limit != null && (Integer.parseInt(limit) > 8388608 || request.topic().endsWith("dead-letters"))) {
            throw new PolicyViolationException("max.message.bytes is too high");
        }
    }

    public void configure(Map<String, ?> configs) {}

    public void close() {}
}
