// Whatever stops a call, at whichever phase, the old state or the new remains.
#include "support/cluster.h"
#include "support/injection.h"
#include "support/warehouse.h"

#include <gtest/gtest.h>

#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

namespace restock::test {
namespace {

// Sets a backend's file size limit to 0. That takes the server's own user, even under root.
void forbid_writes(int backend)
{
    struct stat process{};
    ASSERT_EQ(stat(("/proc/" + std::to_string(backend)).c_str(), &process), 0);
    const pid_t child = fork();
    if (child == 0) {
        const rlimit none{0, 0};
        _exit(setgid(process.st_gid) == 0 && setuid(process.st_uid) == 0 &&
                      prlimit(backend, RLIMIT_FSIZE, &none, nullptr) == 0
                  ? 0
                  : 1);
    }
    int status = 1;
    waitpid(child, &status, 0);
    ASSERT_EQ(status, 0);
}

class Faults : public testing::TestWithParam<const char *> {
protected:
    void start_over(const Call &call)
    {
        Connection db = cluster.connect();
        db.exec(warehouse);
        old_state = warehouse_state(db);
        db.exec(std::string("BEGIN;") + call.sql);
        new_state = warehouse_state(db);
        db.exec("ROLLBACK");
        ASSERT_NE(new_state, old_state);
    }

    std::string checked_state()
    {
        Connection db = cluster.reconnect();
        amcheck_warehouse(db);
        EXPECT_EQ(db.number("SELECT count(*) FROM pg_class WHERE relname LIKE 'pg\\_restock\\_%'"),
                  0);
        return warehouse_state(db);
    }

    // Holds the call at the point, applies the fault to its backend, and returns how the call
    // ended.
    template <typename Fault>
    std::string interrupt(const Call &call, const char *point, Fault &&fault)
    {
        Connection controller = cluster.connect();
        Connection db = cluster.connect();
        Pause pause(controller);
        pause.hold(db, point, call.sql);
        if (fault(controller, db.backend_pid())) {
            try {
                pause.release();
            } catch (const SqlError &error) {
                // The call that goes on may bring the server down before it answers us.
                EXPECT_EQ(error.sqlstate(), "") << error.what();
            }
        }
        std::string outcome = outcome_of(db);
        // The server ends every other session before it recovers.
        while (outcome.empty() && controller.roll_back())
            continue;
        return outcome;
    }

    template <typename Test>
    void at_every_point(Test &&test)
    {
        for (const Call &call : swapping_calls()) {
            start_over(call);
            for (const char *point : call.injection_points) {
                SCOPED_TRACE(std::string(call.name) + " at " + point);
                test(call, point);
            }
        }
    }

    const Cluster cluster{{std::string("wal_level=") + GetParam(), "max_wal_senders=0",
                           "wal_skip_threshold=0", "shared_buffers=16MB"}};
    std::string old_state;
    std::string new_state;
};

TEST_P(Faults, CancelAndKill)
{
    at_every_point([&](const Call &call, const char *point) {
        EXPECT_EQ(interrupt(call, point,
                            [](Connection &controller, int pid) {
                                controller.exec("SELECT pg_cancel_backend($1)",
                                                {std::to_string(pid)});
                                return false;
                            }),
                  "57014");
        EXPECT_EQ(checked_state(), old_state);
        EXPECT_EQ(
            interrupt(call, point, [](Connection &, int pid) { return kill(pid, SIGKILL) != 0; }),
            "");
        EXPECT_EQ(checked_state(), old_state);
    });
}

// From the point on, every write of the backend fails, to a table's file or to the WAL.
TEST_P(Faults, FullDisk)
{
    at_every_point([&](const Call &call, const char *point) {
        const std::string outcome = interrupt(call, point, [](Connection &, int pid) {
            forbid_writes(pid);
            return true;
        });
        const std::string state = checked_state();
        if (!outcome.empty())
            EXPECT_EQ(state, outcome == "00000" ? new_state : old_state) << outcome;
        else
            EXPECT_TRUE(state == old_state || state == new_state);
        if (state == new_state)
            start_over(call);
    });
}

// Recovery then starts after the WAL of the pages written so far.
TEST_P(Faults, CheckpointInMidCallAndCrashAfterIt)
{
    at_every_point([&](const Call &call, const char *point) {
        EXPECT_EQ(interrupt(call, point,
                            [](Connection &controller, int) {
                                controller.exec("CHECKPOINT");
                                return true;
                            }),
                  "00000");
        cluster.crash();
        cluster.start();
        EXPECT_EQ(checked_state(), new_state);
        start_over(call);
    });
}

TEST_P(Faults, SavepointsAndTwoPhaseCommit)
{
    for (const Call &call : swapping_calls()) {
        SCOPED_TRACE(call.name);
        start_over(call);
        EXPECT_EQ(checked_state(), old_state);
        const std::string sql = call.sql;
        cluster.connect().exec("BEGIN; SAVEPOINT s;" + sql + "ROLLBACK TO s; COMMIT");
        EXPECT_EQ(checked_state(), old_state);

        for (const std::string ending : {"ROLLBACK", "COMMIT"}) {
            cluster.connect().exec("BEGIN; SAVEPOINT s;" + sql +
                                   "RELEASE s; PREPARE TRANSACTION 'call'");
            cluster.crash();
            cluster.start();
            cluster.connect().exec(ending + " PREPARED 'call'");
            EXPECT_EQ(checked_state(), ending == "COMMIT" ? new_state : old_state);
        }
    }
}

INSTANTIATE_TEST_SUITE_P(WalLevels, Faults, testing::Values("minimal", "replica", "logical"));

} // namespace
} // namespace restock::test
