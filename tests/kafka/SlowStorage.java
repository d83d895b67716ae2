import java.io.*;
import java.nio.file.*;
import java.util.*;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.kafka.server.log.remote.storage.*;

/** Tiered storage in memory, whose segments take 600 ms to arrive. */
public class SlowStorage implements RemoteStorageManager {
    private final Map<String, byte[]> files = new ConcurrentHashMap<>();

    public Optional<RemoteLogSegmentMetadata.CustomMetadata> copyLogSegmentData(
            RemoteLogSegmentMetadata segment, LogSegmentData data) throws RemoteStorageException {
        try {
            files.put(name(segment, "LOG"), Files.readAllBytes(data.logSegment()));
            files.put(name(segment, IndexType.OFFSET), Files.readAllBytes(data.offsetIndex()));
            files.put(name(segment, IndexType.TIMESTAMP), Files.readAllBytes(data.timeIndex()));
        } catch (IOException error) {
            throw new RemoteStorageException(error);
        }
        return Optional.empty();
    }

    public InputStream fetchLogSegment(RemoteLogSegmentMetadata segment, int start) throws RemoteStorageException {
        try {
            Thread.sleep(600);
        } catch (InterruptedException error) {
            throw new RemoteStorageException(error);
        }
        byte[] log = files.get(name(segment, "LOG"));
        return new ByteArrayInputStream(log, start, log.length - start);
    }

    public InputStream fetchLogSegment(RemoteLogSegmentMetadata segment, int start, int end)
            throws RemoteStorageException {
        return fetchLogSegment(segment, start);
    }

    public InputStream fetchIndex(RemoteLogSegmentMetadata segment, IndexType type) {
        return new ByteArrayInputStream(files.getOrDefault(name(segment, type), new byte[0]));
    }

    public void deleteLogSegmentData(RemoteLogSegmentMetadata segment) {}

    public void configure(Map<String, ?> configs) {}

    public void close() {}

    private static String name(RemoteLogSegmentMetadata segment, Object kind) {
        return segment.remoteLogSegmentId().id() + "." + kind;
    }
}
