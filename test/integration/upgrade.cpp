// Every frozen release, once updated, must equal a fresh install from today's SQL files.
#include "support/cluster.h"
#include "support/files.h"
#include "support/program.h"

#include <gmock/gmock.h>

#include <map>
#include <regex>

namespace restock::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;

std::string about_server(const std::string &query)
{
    return Database().connect().value(query);
}

const std::string &current_version()
{
    static const std::string version =
        about_server("SELECT extversion FROM pg_extension WHERE extname = 'pg_restock'");
    return version;
}

// In the throwaway server's own copy of the shared files.
fs::path installed_script(const std::string &versions)
{
    static const fs::path shared =
        about_server("SELECT setting FROM pg_config WHERE name = 'SHAREDIR'");
    return shared / "extension" / ("pg_restock--" + versions + ".sql");
}

void install_script(const std::string &versions, const std::string &text)
{
    std::ofstream(installed_script(versions)) << text;
    fs::permissions(installed_script(versions), fs::perms::others_read, fs::perm_options::add);
}

std::string current_script()
{
    return read_file(installed_script(current_version()));
}

// By version.
std::map<std::string, std::string> frozen_scripts()
{
    const std::regex pattern(R"(pg_restock--([0-9.]+)\.sql)");
    std::map<std::string, std::string> scripts;
    for (const fs::path &path : fs::directory_iterator("src/install")) {
        const std::string name = path.filename();
        if (std::smatch match; std::regex_match(name, match, pattern))
            scripts[match[1]] = read_file(path);
    }
    return scripts;
}

// Writes the database's definitions to a file. pg_dump leaves out an extension's members and their
// first privileges, so this takes the extension apart.
fs::path describe(const Database &database, const std::string &name)
{
    fs::path path = fs::path(getenv("RESTOCK_ROOT")) / name;
    std::ofstream file(path);
    Connection db = database.connect();
    for (const std::string &line : db.lines(R"(
            SELECT 'version ' || extversion FROM pg_extension WHERE extname = 'pg_restock'
            UNION ALL
            SELECT 'member ' || pg_describe_object(classid, objid, 0) FROM pg_depend
            WHERE deptype = 'e' AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 'pg_restock')
            UNION ALL
            SELECT format('dumps %s %L', relation::regclass, condition)
            FROM pg_extension, unnest(extconfig, extcondition) AS c (relation, condition)
            ORDER BY 1)"))
        file << line << '\n';

    db.exec(R"(
        DELETE FROM pg_depend
        WHERE deptype = 'e' AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 'pg_restock');
        DELETE FROM pg_init_privs WHERE privtype = 'e';
        UPDATE pg_extension SET extconfig = NULL, extcondition = NULL)");
    const Exit dump = run_program({"pg_dump", "--schema-only", "-d", database.conninfo()});
    EXPECT_EQ(dump.status, 0) << dump.output;
    file << dump.output;
    return path;
}

void store_objects(Connection &db)
{
    db.exec(R"sql(
        CREATE TABLE sales (day date, amount int) PARTITION BY RANGE (day);
        CREATE TABLE sales_2024_01 PARTITION OF sales FOR VALUES FROM ('2024-01-01') TO ('2024-02-01');
        SELECT restock.set_window('sales', '1 month', keep => 3, ahead => 1);
        SELECT restock.create_mview('daily', 'SELECT day, sum(amount) FROM sales GROUP BY 1');
        SELECT restock.create_flow('nightly');
        SELECT restock.add_step('nightly', 'sell', $$INSERT INTO sales VALUES ('2024-01-05', 7)$$))sql");
    db.exec("CALL restock.run_flow('nightly')");
}

void expect_objects_work(Connection &db)
{
    EXPECT_EQ(db.value("SELECT staleness FROM restock.mviews"), "stale");
    db.exec("CALL restock.run_flow('nightly')");
    EXPECT_EQ(db.number("SELECT count(*) FROM restock.flow_runs WHERE status = 'succeeded'"), 2);
    db.exec("SELECT restock.roll_window('sales', '2024-01-05');"
            "INSERT INTO sales VALUES ('2024-02-05', 1)");
    db.exec("SELECT restock.refresh_mview('daily')");
    EXPECT_THAT(db.lines("TABLE daily ORDER BY 1"), ElementsAre("2024-01-05|14", "2024-02-05|1"));
}

// Describes a database that began with that version and was updated.
fs::path update_from(const std::string &version)
{
    const Database database;
    Connection db = database.connect();
    db.exec("DROP EXTENSION pg_restock; DROP SCHEMA restock;"
            "CREATE EXTENSION pg_restock VERSION " +
            db.literal(version));
    store_objects(db);
    db.exec("SET client_min_messages = warning; ALTER EXTENSION pg_restock UPDATE");
    expect_objects_work(db);
    return describe(database, "from_" + version);
}

std::string difference_after_update(const std::string &version, const std::string &script,
                                    const std::string &step = "")
{
    static const fs::path fresh = update_from(current_version());
    // Under a name of its own, since the current version may be frozen too. The step leads from
    // there to its real name, and the installed upgrade scripts must lead on.
    const std::string alias = "old_" + version;
    install_script(alias, script);
    install_script(alias + "--" + version, step);
    // Each dump has a random key for psql.
    return run_program({"diff", "-u", "-I", R"(^\\.*restrict )", fresh, update_from(alias)}).output;
}

TEST(Upgrade, EachReleaseUpdatesToAFreshInstall)
{
    const auto scripts = frozen_scripts();
    ASSERT_FALSE(scripts.empty());
    for (const auto &[version, script] : scripts) {
        const std::string difference = difference_after_update(version, script);
        EXPECT_TRUE(difference.empty()) << "from " << version << ":\n" << difference;
    }
}

TEST(Upgrade, AFrozenVersionDoesNotChange)
{
    for (const auto &[version, script] : frozen_scripts())
        EXPECT_TRUE(version != current_version() || script == current_script())
            << "the SQL files differ from the frozen " << version << "; see docs/development.md";
}

TEST(Upgrade, ACorrectScriptMakesNoDifference)
{
    const std::string older = current_script() + R"(
        ALTER TABLE restock.run_log_dump ADD obsolete int;
        ALTER FUNCTION restock.publish RENAME TO publish_rows;
        REVOKE SELECT ON restock.models FROM PUBLIC)";
    const char *const step = R"(
        ALTER TABLE restock.run_log_dump DROP obsolete;
        ALTER FUNCTION restock.publish_rows RENAME TO publish;
        GRANT SELECT ON restock.models TO PUBLIC)";
    EXPECT_EQ(difference_after_update(current_version(), older, step), "");
}

TEST(Upgrade, EachKindOfMistakeMakesADifference)
{
    // What a script does wrong, and how that shows.
    const std::map<std::string, std::string> mistakes = {
        {"ALTER FUNCTION restock.publish COST 17", "COST 17"},
        {"ALTER FUNCTION restock.restore_into RESET search_path", "-    SET search_path"},
        {"ALTER TABLE restock.run_log ADD extra int", "+    extra integer"},
        {"ALTER TABLE restock.run_log_dump DROP CONSTRAINT empty", "-    CONSTRAINT empty"},
        {"CREATE INDEX extra ON restock.run_log (run_id)", "+CREATE INDEX extra"},
        {"ALTER VIEW restock.models RESET (security_invoker)", "+CREATE VIEW restock.models AS"},
        {"ALTER POLICY reader ON restock.run_log USING (true)", "FOR SELECT USING (true)"},
        {"ALTER TABLE restock.run_log_dump ENABLE TRIGGER restore", "-ALTER TABLE restock.run_log"},
        {"ALTER SEQUENCE restock.run_ids INCREMENT 17", "+    INCREMENT BY 17"},
        {"GRANT INSERT ON restock.run_log TO PUBLIC", "+GRANT SELECT,INSERT"},
        {"REVOKE USAGE ON SCHEMA restock FROM PUBLIC", "-GRANT USAGE ON SCHEMA"},
        {"REVOKE USAGE ON FOREIGN SERVER restock_files FROM PUBLIC", "-GRANT ALL ON FOREIGN"},
        {"COMMENT ON VIEW restock.models IS NULL", "-COMMENT ON VIEW restock.models"},
        {"SELECT pg_extension_config_dump('restock.run_log_dump', '')", "-dumps restock.run_log"},
        {"ALTER EXTENSION pg_restock DROP VIEW restock.models", "-member view restock.models"},
    };
    for (const auto &[mistake, sign] : mistakes)
        EXPECT_THAT(difference_after_update(current_version(), current_script(), mistake),
                    HasSubstr(sign));
}

TEST(Upgrade, TheClientHasTheExtensionsVersion)
{
    const Exit exit = run_program({"restock", "--version"});
    EXPECT_EQ(exit.status, 0);
    EXPECT_EQ(exit.output, "restock " + current_version() + "\n");
}

TEST(Upgrade, MetaJsonNamesAFrozenRelease)
{
    const Database database;
    const Result meta = database.connect().exec(
        "SELECT $1::jsonb ->> 'version', $1::jsonb #>> '{provides, pg_restock, version}'",
        {read_file("META.json")});
    std::vector<std::string> releases;
    for (const auto &[version, script] : frozen_scripts())
        releases.push_back(version + ".0");
    EXPECT_EQ(meta.at(0, 0), meta.at(0, 1));
    EXPECT_THAT(releases, testing::Contains(meta.at(0, 0)));
}

} // namespace
} // namespace restock::test
