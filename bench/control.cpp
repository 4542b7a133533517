// Control files beside COPY, and beside the INSERT that cuts up what COPY cannot.
#include "load.h"

namespace restock::bench {
namespace {

struct Case {
    std::string name;
    std::string goal;
    std::string line; // of the file, from a row of the star's stage
    std::string control;
    std::string stock;
};

const Case fixed_width{
    "fixed-width", "2x",
    "format('%8s%10s%s%3s%6s%6s%12s', prod_id, cust_id, to_char(time_id, 'YYYYMMDD'), channel_id, "
    "promo_id, quantity_sold, amount_sold)",
    R"((prod_id POSITION(1:8), cust_id POSITION(9:18), time_id POSITION(19:26) DATE "YYYYMMDD",
        channel_id POSITION(27:29), promo_id POSITION(30:35), quantity_sold POSITION(36:41),
        amount_sold POSITION(42:53) DECIMAL EXTERNAL))",
    R"(CREATE TEMP TABLE raw (line text); COPY raw FROM 'sales.dat';
       INSERT INTO loaded
       SELECT nullif(trim(substr(line, 1, 8)), '')::int, nullif(trim(substr(line, 9, 10)), '')::int,
              to_date(substr(line, 19, 8), 'YYYYMMDD'), nullif(trim(substr(line, 27, 3)), '')::int,
              nullif(trim(substr(line, 30, 6)), '')::int, nullif(trim(substr(line, 36, 6)), '')::int,
              nullif(trim(substr(line, 42, 12)), '')::numeric
       FROM raw)"};

// As Oracle's sample has it. COPY can read this file as it is.
const Case delimited{
    "delimited, with a mask and TO_NUMBER", "1x",
    "format('%s|%s|%s|%s|%s|%s|%s', prod_id, cust_id, to_char(time_id, 'YYYY-MM-DD'), channel_id, "
    "promo_id, quantity_sold, amount_sold)",
    R"ctl(FIELDS TERMINATED BY '|' OPTIONALLY ENCLOSED BY '^' TRAILING NULLCOLS
       (prod_id, cust_id, time_id DATE(10) "YYYY-MM-DD", channel_id, promo_id, quantity_sold,
        amount_sold "TO_NUMBER(:amount_sold, '99999999.99')"))ctl",
    "COPY loaded FROM 'sales.dat' (FORMAT csv, DELIMITER '|', QUOTE '^')"};

Comparison comparison(const Case &file)
{
    const std::string lines = "SELECT " + file.line + " FROM stage";
    return {.name = "control file, " + short_count(options().rows) + " rows, " + file.name,
            .goal = file.goal,
            .prepare =
                empty_table({}, {"sales.dat", lines.c_str(), "FORMAT text"}, "", "TABLE stage"),
            .ours = {"SELECT * FROM restock.load_control($$LOAD DATA INTO TABLE loaded " +
                     file.control + "$$, 'sales.dat')"},
            .stock = {file.stock},
            .outcome = "SELECT " + rows_digest("loaded")};
}

void add_comparisons()
{
    add(comparison(fixed_width));
    add(comparison(delimited));
}

const Feature feature(36, add_comparisons);

} // namespace
} // namespace restock::bench
