import dagster as dg
from dagster_openlineage.sensor import openlineage_sensor

state = {}


def made(*columns, source=None, **more):
    metadata = {
        "dagster/column_schema": dg.TableSchema([dg.TableColumn(each, "int") for each in columns]),
        **more,
    }
    if source:
        metadata["dagster/column_lineage"] = dg.TableColumnLineage(
            {each: [dg.TableColumnDep(source, each)] for each in columns}
        )
    return dg.MaterializeResult(metadata=metadata)


@dg.asset
def repairs():
    return made("bike", "cost", path=dg.MetadataValue.path("/data/workshop/log.parquet"))


@dg.asset_check(asset=repairs, blocking=True)
def no_negative_cost():
    return dg.AssetCheckResult(passed=state["cost"])


@dg.asset_check(asset=repairs)
def has_rows():
    return dg.AssetCheckResult(passed=True)


@dg.asset(deps=[repairs])
def fleet():
    return made("bike", source="repairs")


@dg.asset_check(asset=fleet)
def large_enough():
    return dg.AssetCheckResult(passed=False, severity=dg.AssetCheckSeverity.WARN)


@dg.asset(deps=[fleet])
def rota():
    return made("bike", source="fleet")


@dg.asset
def helmets():
    return made("size")


@dg.asset_check(asset=helmets)
def sized():
    return dg.AssetCheckResult(passed=state["cost"])


everything = [repairs, fleet, rota, helmets, no_negative_cost, has_rows, large_enough, sized]
instance = dg.DagsterInstance.ephemeral()
for state["cost"], selection in ((True, None), (False, None), (True, [repairs])):
    dg.materialize(everything, instance=instance, raise_on_error=False, selection=selection)
openlineage_sensor(include_asset_events=True, record_filter_limit=1000).evaluate_tick(
    dg.build_sensor_context(instance=instance)
)
