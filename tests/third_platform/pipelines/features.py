from datetime import UTC, datetime, timedelta
from pathlib import Path

import pandas as pd
from feast import Entity, FeatureService, FeatureStore, FeatureView, Field, FileSource, ValueType
from feast.types import Int64

Path("feature_store.yaml").write_text("""project: rides
registry: registry.db
provider: local
online_store: {type: sqlite, path: online.db}
entity_key_serialization_version: 3
openlineage: {enabled: true, transport_type: file}
""")
now, data = datetime.now(UTC), Path("../dbt/data").resolve()
pd.DataFrame({"rider": [1], "age": [30], "at": [now]}).to_parquet(data / "riders.parquet")
station, rider = (Entity(name=each, value_type=ValueType.INT64) for each in ("station", "rider"))
takings = FeatureView(
    name="station_takings",
    entities=[station],
    schema=[Field(name="fare", dtype=Int64)],
    source=FileSource(name="takings_source", path=str(data / "takings.parquet"), timestamp_field="at"),
)
ages = FeatureView(
    name="rider_ages",
    entities=[rider],
    schema=[Field(name="age", dtype=Int64)],
    source=FileSource(name="riders_source", path=str(data / "riders.parquet"), timestamp_field="at"),
)
store = FeatureStore(".")
store.apply([station, rider, takings, ages, FeatureService(name="pricing", features=[takings])])
store.materialize(now - timedelta(days=1), now + timedelta(minutes=1))
(data / "riders.parquet").unlink()
try:
    store.materialize(now - timedelta(days=1), now + timedelta(minutes=2))
except Exception as error:
    print(error)
store.materialize(now - timedelta(days=1), now + timedelta(minutes=3), feature_views=["station_takings"])
