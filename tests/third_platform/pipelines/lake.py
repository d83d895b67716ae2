"""usage: lake.py NIGHT"""

import sys
from pathlib import Path

from pyspark.sql import SparkSession

night, data = int(sys.argv[1]), Path("data").resolve()
(data / "landing").mkdir(parents=True, exist_ok=True)
(data / f"landing/trips_{night}.csv").write_text(f"trip,station,fare\n{night}1,1,3\n{night}2,2,4\n")
(data / "landing/stations_all.csv").write_text("station,city\n1,oslo\n2,bergen\n")
spark = SparkSession.builder.appName("lake").getOrCreate()


def read(pattern):
    return spark.read.csv(f"{data}/landing/{pattern}", header=True, inferSchema=True)


def run(*statements):
    for statement in statements:
        spark.sql(statement)


read("trips_*.csv").write.mode("overwrite").partitionBy("station").parquet(f"{data}/trips")
run(
    "CREATE DATABASE IF NOT EXISTS dw",
    f"CREATE TEMPORARY VIEW trips USING parquet OPTIONS (path '{data}/trips')",
)
read("stations_*.csv").write.mode("overwrite").saveAsTable("dw.stations")
run(
    "CREATE TABLE IF NOT EXISTS dw.daily (city string, fare bigint, night int) "
    "USING parquet PARTITIONED BY (night)",
    f"""INSERT OVERWRITE TABLE dw.daily PARTITION (night = {night})
        SELECT city, sum(fare) FROM trips JOIN dw.stations USING (station) GROUP BY city""",
    "CREATE OR REPLACE VIEW dw.best AS SELECT city FROM dw.daily WHERE fare > 3",
    "CREATE TABLE dw.totals_new USING parquet AS "
    f"SELECT city, sum(fare) AS fare{', count(*) AS nights' * (night > 1)} "
    "FROM dw.daily GROUP BY city",
    "DROP TABLE IF EXISTS dw.totals",
    "ALTER TABLE dw.totals_new RENAME TO dw.totals",
    "CREATE TABLE IF NOT EXISTS ice.db.fares USING iceberg AS SELECT trip, fare FROM trips",
    "MERGE INTO ice.db.fares f USING trips t ON f.trip = t.trip "
    "WHEN NOT MATCHED THEN INSERT (trip, fare) VALUES (trip, fare)",
    "DELETE FROM ice.db.fares WHERE fare = 4",
)
try:
    run(
        "CREATE OR REPLACE TABLE ice.db.ratios USING iceberg AS "
        f"SELECT trip, 1 / (fare - {11 if night == 1 else 3}) AS ratio FROM ice.db.fares"
    )
    spark.table("ice.db.ratios").write.mode("overwrite").parquet(f"{data}/export/ratios")
except Exception as error:
    print(str(error)[:200])
stream = (
    spark.readStream.schema("trip int, station int, fare int")
    .option("header", True)
    .option("maxFilesPerTrigger", 1)
    .csv(f"{data}/landing/trips_*.csv")
)
query = stream.writeStream.option("checkpointLocation", f"{data}/checkpoint").start(f"{data}/live")
query.processAllAvailable()
query.stop()
spark.stop()
