import java.io.*;
import java.nio.charset.StandardCharsets;
import org.apache.spark.sql.SparkSession;

/** Takes Spark's settings as NAME=VALUE. Answers each line of SQL with one line: a JSON array of rows. */
public class Ask {
    public static void main(String[] settings) throws IOException {
        var builder = SparkSession.builder().master("local[1]");
        for (var each : settings) builder.config(each.split("=", 2)[0], each.split("=", 2)[1]);
        var out = new PrintStream(System.out, true, StandardCharsets.UTF_8);
        System.setOut(System.err);
        var spark = builder.getOrCreate();
        var in = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line; (line = in.readLine()) != null; ) {
            try {
                out.println("[" + String.join(",", spark.sql(line).toJSON().collectAsList()) + "]");
            } catch (Exception error) {
                error.printStackTrace();
                out.println("null");
            }
        }
        spark.stop();
    }
}
