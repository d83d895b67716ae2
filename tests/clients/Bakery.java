import io.openlineage.client.Clients;
import io.openlineage.client.OpenLineage;
import io.openlineage.client.OpenLineage.RunEvent.EventType;
import io.openlineage.client.OpenLineageClient;
import java.net.URI;
import java.time.ZonedDateTime;
import java.util.List;
import java.util.UUID;

/** Emits five events through whichever transport OPENLINEAGE_CONFIG names. Takes a run's id and its parent's. */
public class Bakery {
  public static void main(String[] arguments) throws Exception {
    var ol = new OpenLineage(URI.create("https://example.com/bakery/1.0"));
    var time = ZonedDateTime.parse("2025-03-04T10:00:00Z");

    var parent = ol.newParentRunFacetBuilder()
        .run(ol.newParentRunFacetRunBuilder().runId(UUID.fromString(arguments[1])).build())
        .job(ol.newParentRunFacetJobBuilder().namespace("scheduler").name("nightly").build())
        .build();
    var run = ol.newRun(UUID.fromString(arguments[0]), ol.newRunFacetsBuilder().parent(parent).build());
    var bake = ol.newJobBuilder().namespace("bakery").name("bake").build();
    var flour = ol.newInputDatasetBuilder().namespace("warehouse").name("flour").build();
    var counted = ol.newOutputDatasetOutputFacetsBuilder()
        .outputStatistics(ol.newOutputStatisticsOutputDatasetFacetBuilder().rowCount(12L).build())
        .build();
    var bread = ol.newOutputDatasetBuilder().namespace("warehouse").name("bread").outputFacets(counted).build();
    var described = ol.newDatasetFacetsBuilder()
        .documentation(ol.newDocumentationDatasetFacetBuilder()
            .description("Cr\u00e8me br\u00fbl\u00e9e \ud83c\udf6e")
            .build())
        .build();

    OpenLineageClient client = Clients.newClient();
    client.emit(ol.newRunEventBuilder().eventTime(time).eventType(EventType.START)
        .run(run).job(bake).inputs(List.of(flour)).build());
    client.emit(ol.newRunEventBuilder().eventTime(time.plusMinutes(1)).eventType(EventType.RUNNING)
        .run(run).job(bake).build());
    client.emit(ol.newRunEventBuilder().eventTime(time.plusMinutes(2)).eventType(EventType.COMPLETE)
        .run(run).job(bake).outputs(List.of(bread)).build());
    client.emit(ol.newJobEventBuilder().eventTime(time.plusMinutes(3))
        .job(ol.newJobBuilder().namespace("bakery").name("slice").build())
        .inputs(List.of(ol.newInputDatasetBuilder().namespace("warehouse").name("bread").build()))
        .build());
    client.emit(ol.newDatasetEventBuilder().eventTime(time.plusMinutes(4))
        .dataset(ol.newStaticDatasetBuilder().namespace("warehouse").name("recipes").facets(described).build())
        .build());
    client.close();
  }
}
