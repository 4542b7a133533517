#include "support/cluster.h"

#include "support/files.h"
#include "support/program.h"

#include <atomic>
#include <cstdlib>
#include <iostream>
#include <thread>

namespace restock::test {
namespace {

std::string environment(const char *name)
{
    const char *value = std::getenv(name);
    if (value == nullptr)
        throw std::runtime_error("this program runs under scripts/with-server");
    return value;
}

std::string unique_name()
{
    static std::atomic<int> count = 0;
    return "test_" + std::to_string(getpid()) + "_" + std::to_string(++count);
}

std::string home_of(const std::string &cluster)
{
    return environment("RESTOCK_ROOT") + "/clusters/" + cluster;
}

std::string conninfo_of(const std::string &cluster, const std::string &database)
{
    return "host='" + home_of(cluster) + "' port=5432 user=postgres dbname=" + database;
}

void run_cluster_script(std::vector<std::string> words, const Cluster::Settings &settings = {})
{
    words.insert(words.begin(), environment("RESTOCK_CLUSTER"));
    words.insert(words.end(), settings.begin(), settings.end());
    const Exit exit = run_program(words);
    if (exit.status != 0)
        throw std::runtime_error("cluster " + words[1] + " failed\n" + exit.output);
}

} // namespace

Database::Database() : name_(unique_name())
{
    Connection(conninfo_of("main", "postgres")).exec("CREATE DATABASE " + name_);
    connect().exec("CREATE EXTENSION pg_restock");
}

Database::~Database()
{
    try {
        Connection(conninfo_of("main", "postgres")).exec("DROP DATABASE " + name_ + " (FORCE)");
    } catch (const std::exception &error) {
        std::cerr << error.what() << '\n';
    }
}

std::string Database::conninfo() const
{
    return conninfo_of("main", name_);
}

Cluster::Cluster(const std::string &command, const Settings &arguments) : name_(unique_name())
{
    run_cluster_script({command, name_}, arguments);
}

Cluster::Cluster(const Settings &settings) : Cluster("create", settings) {}

Cluster Cluster::of_old_version()
{
    return {"old", {}};
}

Cluster Cluster::upgrade() const
{
    return {"upgrade", {name_}};
}

Cluster::~Cluster()
{
    try {
        run_cluster_script({"destroy", name_});
    } catch (const std::exception &error) {
        std::cerr << error.what() << '\n';
    }
}

std::string Cluster::conninfo(const std::string &database) const
{
    return conninfo_of(name_, database);
}

Connection Cluster::connect(const std::string &database) const
{
    return Connection(conninfo(database));
}

Connection Cluster::reconnect(const std::string &database) const
{
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(5);
    for (;;) {
        try {
            return connect(database);
        } catch (const SqlError &) {
            if (std::chrono::steady_clock::now() > deadline)
                throw;
        }
        std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
}

std::string Cluster::log() const
{
    return read_file(home_of(name_) + "/log");
}

void Cluster::stop() const
{
    run_cluster_script({"stop", name_, "fast"});
}

void Cluster::crash() const
{
    run_cluster_script({"stop", name_, "immediate"});
}

void Cluster::start(const Settings &settings) const
{
    run_cluster_script({"start", name_}, settings);
}

Cluster Cluster::add_standby(const Settings &settings) const
{
    Settings arguments{name_};
    arguments.insert(arguments.end(), settings.begin(), settings.end());
    return {"standby", arguments};
}

void Cluster::wait_for(const Cluster &standby) const
{
    // Only flushed WAL is sent, and committing this message flushes all that came before it.
    const std::string position = connect().value("SELECT pg_logical_emit_message(true, '', '')");
    standby.connect().wait_until("SELECT pg_last_wal_replay_lsn() > '" + position + "'");
}

} // namespace restock::test
