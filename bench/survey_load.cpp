// Loads of any star's stage as a CSV file. Ours, into a new table, analyze it, and so do their
// peers.
#include "load.h"
#include "support/manual.h"
#include "support/text.h"
#include "survey.h"

namespace restock::bench {
namespace {

std::string control_text(const Star &star)
{
    return "OPTIONS (SKIP=1) LOAD DATA INTO TABLE loaded FIELDS TERMINATED BY ',' "
           "OPTIONALLY ENCLOSED BY '\"' TRAILING NULLCOLS (" +
           test::join(star.schema().columns) + ")";
}

Comparison on_server(const Star &star, const std::string &call, const std::string &sql)
{
    return {.name = call + ", " + star.label() + ", beside COPY and ANALYZE",
            .prepare = empty_table(star, stage_file, "", stage_file.query),
            .ours = {sql},
            .stock = {stage_file.copy_into("loaded") + "; ANALYZE loaded"},
            .outcome = "SELECT " + rows_digest("loaded") +
                       ", count(*) FROM pg_statistic WHERE starelid = 'loaded'::regclass"};
}

Comparison from_client(const Star &star, const Command &command)
{
    Comparison comparison = load_comparison(star);
    comparison.name =
        command[0] + " " + command[1] + ", " + star.label() + ", beside \\copy and ANALYZE";
    comparison.our_command = command;
    comparison.stock_command = {
        "psql", "-X1",
        "-c",   "\\copy loaded FROM '" + stage_file.path() + "' (FORMAT csv, HEADER)",
        "-c",   "ANALYZE loaded"};
    return comparison;
}

} // namespace

Comparison load_comparison(const Star &star)
{
    return on_server(star, "load",
                     std::string("SELECT * FROM restock.load('loaded', '") + stage_file.name +
                         "', 'new')");
}

Comparison client_load_comparison(const Star &star)
{
    return from_client(star, {"restock", "load", "loaded", stage_file.path(), "--mode=new"});
}

Comparison control_file_comparison(const Star &star)
{
    return on_server(star, "load_control",
                     "SELECT * FROM restock.load_control($$" + control_text(star) + "$$, '" +
                         stage_file.name + "')");
}

Comparison sqlldr_comparison(const Star &star)
{
    const std::string control = test::write_server_file(
        "shape_" + std::to_string(static_cast<int>(star.shape)) + ".ctl", control_text(star));
    return from_client(star, {"restock", "sqlldr", "control=" + control,
                              "data=" + stage_file.path(), "log=" + control + ".log"});
}

} // namespace restock::bench
