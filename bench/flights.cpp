#include "data.h"
#include "measure.h"
#include "support/files.h"

namespace restock::bench {
namespace {

std::string file_of(const std::string &table)
{
    return test::shared_data() / "flights" / (table + ".csv.gz");
}

Schema schema(Shape)
{
    const Reference airline{"airline_fk", "carrier", "airlines", "carrier"};
    return {.columns = {"year", "month", "day", "dep_time", "sched_dep_time", "dep_delay",
                        "arr_time", "sched_arr_time", "arr_delay", "carrier", "flight", "tailnum",
                        "origin", "dest", "air_time", "distance", "hour", "minute", "time_hour"},
            .not_null = {"carrier", "flight", "origin", "dest", "distance", "time_hour"},
            .references = {airline,
                           {"plane_fk", "tailnum", "planes", "tailnum"},
                           {"origin_fk", "origin", "airports", "faa"},
                           {"dest_fk", "dest", "airports", "faa"}},
            .checks = {{"distance_positive", "distance", "> 0"}},
            .indexes = {"time_hour", "carrier, flight", "tailnum", "origin, dest",
                        "arr_delay DESC NULLS LAST"},
            // The year's last flights leave on the next day in UTC.
            .period = {"time_hour", "2013-01-01", "2014-01-02"},
            .coarse = airline,
            .fine_key = "tailnum",
            .measures = {"distance", "air_time"}};
}

// The client reads the files, so the server needs no access to them.
void create_dimensions(const std::string &conninfo, Shape)
{
    test::Connection(conninfo).exec(R"(
        CREATE FUNCTION member(n bigint) RETURNS int IMMUTABLE RETURN n;
        CREATE TABLE airlines (carrier text PRIMARY KEY, name text);
        CREATE TABLE airports (faa text PRIMARY KEY, name text, lat float8, lon float8, alt int,
                               tz int, dst text, tzone text);
        CREATE TABLE planes (tailnum text PRIMARY KEY, year int, type text, manufacturer text,
                             model text, engines int, seats int, speed int, engine text);
        CREATE UNLOGGED TABLE flights (
            year int, month int, day int, dep_time int, sched_dep_time int, dep_delay int,
            arr_time int, sched_arr_time int, arr_delay int, carrier text, flight int, tailnum text,
            origin text, dest text, air_time int, distance int, hour int, minute int,
            time_hour timestamptz))");
    for (const std::string table : {"airlines", "airports", "planes", "flights"})
        run_command({"restock", "load", table, file_of(table)}, conninfo);
}

std::string rows(const Star &star)
{
    return "TABLE flights LIMIT " + std::to_string(star.rows);
}

} // namespace

const Data flights{schema, create_dimensions, rows};

bool has_flights()
{
    return std::filesystem::exists(file_of("flights"));
}

} // namespace restock::bench
