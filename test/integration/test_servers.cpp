// The other tests rely on these properties of the throwaway servers.
#include "support/cluster.h"

#include <gmock/gmock.h>

namespace restock::test {
namespace {

TEST(TestServers, SharedServerIsPrivateAndChecksummed)
{
    const Database database;
    Connection db = database.connect();
    EXPECT_EQ(db.value("SHOW listen_addresses"), "");
    EXPECT_EQ(db.value("SHOW data_checksums"), "on");
    EXPECT_EQ(db.value("SHOW server_encoding"), "UTF8");
    EXPECT_EQ(db.sqlstate("LOAD 'pg_restock'"), "00000");
    EXPECT_EQ(db.sqlstate("SELECT 1 / 0"), "22012");
}

TEST(TestServers, CrashRunsRecovery)
{
    const Cluster cluster({"wal_level=minimal", "max_wal_senders=0"});
    cluster.connect().exec("CREATE TABLE kept AS SELECT 1; CREATE UNLOGGED TABLE lost AS SELECT 1");
    cluster.crash();
    cluster.start();

    Connection db = cluster.connect();
    EXPECT_EQ(db.value("SHOW wal_level"), "minimal");
    EXPECT_EQ(db.number("SELECT count(*) FROM kept"), 1);
    EXPECT_EQ(db.number("SELECT count(*) FROM lost"), 0);
    EXPECT_THAT(cluster.log(), testing::HasSubstr("automatic recovery in progress"));
}

TEST(TestServers, StandbyFollowsItsPrimary)
{
    const Cluster primary;
    const Cluster standby = primary.add_standby();
    primary.connect().exec("CREATE TABLE t AS SELECT 7");
    primary.wait_for(standby);
    EXPECT_EQ(standby.connect().value("SELECT pg_is_in_recovery(), * FROM t"), "t|7");
}

} // namespace
} // namespace restock::test
