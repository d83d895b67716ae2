import java.time.ZonedDateTime;
import java.util.*;
import java.util.function.Supplier;
import marquez.client.MarquezClient;
import marquez.client.MarquezClient.SortDirection;
import marquez.client.models.*;

/** Calls each read method of Marquez's client on all that a server lists. Prints a line for each call. */
public class Catalogue {
  static final int ALL = 1000;
  static MarquezClient client;

  public static void main(String[] arguments) {
    client = new MarquezClient(arguments[0]);
    list("listTags", "", () -> client.listTags(ALL, 0));
    for (SortDirection direction : SortDirection.values()) {
      list("listLineageEvents", direction, () -> client.listLineageEvents(direction, ALL));
    }
    var before = ZonedDateTime.parse("2100-01-01T00:00+02:00");
    list("listLineageEvents", before, () -> client.listLineageEvents(SortDirection.ASC, before, before.minusYears(100), 5));
    for (SearchFilter filter : SearchFilter.values()) {
      for (SearchSort sort : SearchSort.values()) {
        call("search", filter + " " + sort, () -> client.search("%", filter, sort, ALL));
      }
    }
    for (Source source : list("listSources", "", () -> client.listSources(ALL, 0))) {
      call("getSource", source.getName(), () -> client.getSource(source.getName()));
    }
    for (Namespace namespace : list("listNamespaces", "", () -> client.listNamespaces(ALL, 0))) {
      String name = namespace.getName();
      call("getNamespace", name, () -> client.getNamespace(name));
      list("listDatasets", name, () -> client.listDatasets(name, ALL, 0)).forEach(Catalogue::dataset);
      list("listJobs", name, () -> client.listJobs(name, ALL, 0)).forEach(Catalogue::job);
    }
  }

  static void dataset(Dataset dataset) {
    String namespace = dataset.getNamespace(), name = dataset.getName();
    call("getDataset", dataset.getId(), () -> client.getDataset(namespace, name));
    if (name.matches("(?s).*\\R.*")) {
      return; // The client cannot make such a node id, though it meets ours in a neighbour's graph.
    }
    graphs(NodeId.of(dataset.getId()));
    for (Field field : dataset.getFields()) {
      columns(NodeId.of(new DatasetFieldId(namespace, name, field.getName())));
    }
    for (DatasetVersion each : list("listDatasetVersions", dataset.getId(), () -> client.listDatasetVersions(namespace, name, ALL, 0))) {
      call("getDatasetVersion", each.getVersion(), () -> client.getDatasetVersion(namespace, name, each.getVersion()));
      UUID version = UUID.fromString(each.getVersion());
      columns(NodeId.of(new DatasetVersionId(namespace, name, version)));
      for (Field field : each.getFields().subList(0, Math.min(1, each.getFields().size()))) {
        columns(NodeId.of(new DatasetFieldVersionId(namespace, name, field.getName(), version)));
      }
    }
  }

  static void job(Job job) {
    String namespace = job.getNamespace(), name = job.getName();
    call("getJob", job.getId(), () -> client.getJob(namespace, name));
    graphs(NodeId.of(job.getId()));
    for (JobVersion each : list("listJobVersions", job.getId(), () -> client.listJobVersions(namespace, name, ALL, 0))) {
      call("getJobVersion", each.getId(), () -> client.getJobVersion(namespace, name, each.getVersion().toString()));
      columns(NodeId.of(each.getId()));
    }
    for (Run run : list("listRuns", job.getId(), () -> client.listRuns(namespace, name, ALL, 0))) {
      call("getRun", run.getId(), () -> client.getRun(run.getId()));
    }
  }

  static void graphs(NodeId node) {
    list("getLineage", node, () -> client.getLineage(node).getGraph());
    columns(node);
  }

  static void columns(NodeId node) {
    list("getColumnLineage", node, () -> client.getColumnLineage(node, 20, true).getGraph());
  }

  static <T> Collection<T> list(String method, Object subject, Supplier<Collection<T>> ask) {
    Collection<T> found = call(method, subject, ask);
    return found == null ? List.of() : found;
  }

  static <T> T call(String method, Object subject, Supplier<T> ask) {
    try {
      T answer = ask.get();
      System.out.println(method + "\t" + (answer instanceof Collection<?> all ? all.size() : 1));
      return answer;
    } catch (RuntimeException error) {
      System.out.println("threw\t" + (method + " " + subject + ": " + error).replaceAll("\\s", " "));
      return null;
    }
  }
}
