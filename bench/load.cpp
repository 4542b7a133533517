// Loads beside COPY, an external table beside file_fdw, and the client beside a server file.
#include "load.h"

#include "support/cluster.h"
#include "support/text.h"
#include "survey.h"

#include <utility>

namespace restock::bench {
namespace {

using test::Connection;
using test::fill;

const File quoted{"quoted.csv", "TABLE stage", "FORMAT csv, HEADER, FORCE_QUOTE *"};
const File text_heavy{"texts.csv", R"(
    SELECT cust_id, 'Customer ' || md5(cust_id::text) AS name,
           prod_id || ' Market Street, Suite ' || promo_id AS address,
           CASE channel_id WHEN 1 THEN 'Zürich' ELSE 'Springfield' END AS city,
           repeat('Lorem ipsum dolor sit amet. ', quantity_sold / 4) ||
               CASE channel_id WHEN 2 THEN 'Said "hello".' ELSE '' END AS note
    FROM stage WHERE promo_id % 4 = 0)"};

Comparison beside_copy(const std::string &name, const File &file, const std::string &kind,
                       const std::string &goal)
{
    return {.name = "load, " + name,
            .goal = goal,
            .prepare = empty_table({}, file, kind, file.query),
            .ours = {file.load()},
            .stock = {file.copy_into("loaded")},
            .outcome = "SELECT " + rows_digest("loaded")};
}

Comparison external_table(const std::string &rows)
{
    const auto scan = [](const std::string &server, const std::string &options) {
        return Script{fill(R"(
            CREATE FOREIGN TABLE external (prod_id int, cust_id int, time_id date, channel_id int,
                                           promo_id int, quantity_sold int,
                                           amount_sold numeric(10, 2))
                SERVER {server} OPTIONS ({options} '{file}');
            INSERT INTO loaded
                SELECT count(*), sum(quantity_sold), sum(amount_sold) FROM external;
            DROP FOREIGN TABLE external)",
                           {{"server", server}, {"options", options}, {"file", stage_file.name}})};
    };
    return {
        .name = "load, scanning " + rows + " of an external table",
        .goal = "2x",
        .prepare =
            [prepare = empty_table({}, stage_file, "", "SELECT 0::int8 a, 0::int8 b, 0.0 c")] {
                std::string conninfo = prepare();
                Connection(conninfo).exec(
                    "SET client_min_messages = warning; CREATE EXTENSION IF NOT EXISTS file_fdw;"
                    "CREATE SERVER IF NOT EXISTS stock_files FOREIGN DATA WRAPPER file_fdw");
                return conninfo;
            },
        .ours = scan("restock_files", "file"),
        .stock = scan("stock_files", "format 'csv', header 'true', filename"),
        .outcome = "TABLE loaded"};
}

// COPY can only take such a file as lines, for SQL to cut.
Comparison fixed_width(const std::string &rows)
{
    const File file{"fixed.dat", R"(
        SELECT format('%6s%8s%10s%2s%4s%3s%10s', prod_id, cust_id, to_char(time_id, 'YYYY-MM-DD'),
                      channel_id, promo_id, quantity_sold, amount_sold) FROM stage)",
                    "FORMAT text"};
    return {.name = "load, " + rows + " of fixed width",
            .prepare = empty_table({}, file, "", stage_file.query),
            .ours = {R"(
                SELECT * FROM restock.load_control('LOAD DATA INFILE "fixed.dat" INTO TABLE loaded (
                    prod_id POSITION(1:6), cust_id POSITION(7:14),
                    time_id POSITION(15:24) DATE "YYYY-MM-DD", channel_id POSITION(25:26),
                    promo_id POSITION(27:30), quantity_sold POSITION(31:33),
                    amount_sold POSITION(34:43))'))"},
            .stock = {R"(
                CREATE TEMPORARY TABLE lines (l text);
                COPY lines FROM 'fixed.dat';
                INSERT INTO loaded
                    SELECT substr(l, 1, 6)::int, nullif(trim(substr(l, 7, 8)), '')::int,
                           substr(l, 15, 10)::date, substr(l, 25, 2)::int, substr(l, 27, 4)::int,
                           substr(l, 31, 3)::int, substr(l, 34, 10)::numeric
                    FROM lines)"},
            .outcome = "SELECT " + rows_digest("loaded")};
}

Comparison client(const std::string &rows)
{
    Comparison comparison =
        beside_copy(rows + " by the client, beside a server file", stage_file, "", "0.83x");
    comparison.stock = std::exchange(comparison.ours, {});
    comparison.our_command = {"restock", "load", "loaded", stage_file.path()};
    return comparison;
}

void add_comparisons()
{
    const std::string rows = short_count(options().rows) + " rows";
    add(beside_copy(rows, stage_file, "", "2x"));
    add(beside_copy(rows + ", unlogged", stage_file, "UNLOGGED", "3x"));
    add(dirty_load_comparison({}), "5x");
    add(external_table(rows));
    add(client(rows));
    add(fixed_width(rows));
    add(beside_copy(rows + ", quoted", quoted, "", "1x"));
    add(beside_copy(short_count(options().rows / 4) + " rows of text", text_heavy, "", "1x"));
}

const Feature feature(35, add_comparisons);

} // namespace

std::string File::path() const
{
    static const std::string directory = test::Database().connect().value("SHOW data_directory");
    return directory + "/" + name;
}

std::string File::write() const
{
    return std::string("COPY (") + query + ") TO $path$" + path() + "$path$ (" + format + ")";
}

std::string File::copy_into(const std::string &table) const
{
    return "COPY " + table + " FROM '" + name + "' (FORMAT csv, HEADER)";
}

std::string File::load() const
{
    return std::string("SELECT * FROM restock.load('loaded', '") + name + "')";
}

Preparation empty_table(const Star &star, const File &file, const std::string &kind,
                        const std::string &columns)
{
    return once([star, write = file.write()] { return star.prepare({write}); },
                {"DROP TABLE IF EXISTS loaded",
                 "CREATE " + kind + " TABLE loaded AS " + columns + " WITH NO DATA"});
}

Comparison dirty_load_comparison(const Star &star)
{
    Comparison comparison = publish_comparison(star);
    comparison.name = "load, " + star.label() + ", dirty, into an indexed partition";
    comparison.prepare = [star] { return star.prepare({stage_file.write(), "TRUNCATE stage"}); };
    comparison.ours = {fill("SELECT * FROM restock.load('fact', '{file}', mode => 'new', "
                            "exceptions_into => 'rejects', reject_limit => '25%')",
                            {{"file", stage_file.name}})};
    comparison.stock.insert(comparison.stock.begin(), stage_file.copy_into("stage"));
    return comparison;
}

} // namespace restock::bench
