#include "cli/set_aside.h"

namespace restock::cli {

bool recover_from_limit(Connection &db, const SqlError &error)
{
    constexpr std::string_view past_limit = "23000";
    if (error.sqlstate() != past_limit)
        return false;
    db.exec("ROLLBACK");
    db.exec("BEGIN");
    return true;
}

void for_each_set_aside(Connection &db, const std::function<void(const Result &, int)> &visit)
{
    db.exec(R"(DECLARE restock_records NO SCROLL CURSOR FOR
               SELECT number, file_number, discarded, target, record,
                      pg_catalog.array_to_string(reasons, E'\n') AS reasons
               FROM restock.set_aside_records() ORDER BY number, table_number)");
    const auto fetch = [&] { return db.exec("FETCH 1000 FROM restock_records"); };
    for (Result records = fetch(); records.rows() > 0; records = fetch())
        for (int row = 0; row < records.rows(); row++)
            visit(records, row);
    db.exec("CLOSE restock_records");
}

} // namespace restock::cli
