// Holds a call at one of the extension's injection points.
#pragma once

#include "support/connection.h"

namespace restock::test {

class Pause {
public:
    // Any number of calls can be held at once. The connection is used for nothing else that locks.
    explicit Pause(Connection &controller) : controller_(&controller)
    {
        controller.exec("SELECT pg_advisory_lock(0, 0)");
    }

    // Starts the statements, and returns once they have reached the point.
    void hold(Connection &db, const std::string &point, const std::string &sql)
    {
        db.exec("SET restock.injection_point = " + db.literal(point));
        db.send(sql);
        controller_->wait_until(
            "SELECT EXISTS (SELECT FROM pg_locks WHERE locktype = 'advisory' AND "
            "NOT granted AND pid = " +
            std::to_string(db.backend_pid()) + ")");
    }

    void release() { controller_->exec("SELECT pg_advisory_unlock(0, 0)"); }

private:
    Connection *controller_;
};

// The SQLSTATE with which the statements sent earlier end: "00000", or empty for a lost connection.
inline std::string outcome_of(Connection &db)
{
    try {
        db.finish();
        return "00000";
    } catch (const SqlError &error) {
        return error.sqlstate();
    }
}

} // namespace restock::test
