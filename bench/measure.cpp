#include "measure.h"

#include "support/program.h"

#include <algorithm>
#include <chrono>
#include <fstream>
#include <future>

namespace restock::bench {
namespace {

using namespace std::chrono_literals;
using test::Connection;

template <typename Work>
double seconds_taken(Work &&work)
{
    const auto start = std::chrono::steady_clock::now();
    work();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

double run(Connection &db, const Script &script)
{
    return seconds_taken([&] {
        for (const std::string &transaction : script)
            db.exec(transaction);
    });
}

// Runs the script while taking readings, and gives its time and the highest reading.
template <typename Read>
std::pair<double, double> watch(Connection &db, const Script &script,
                                std::chrono::microseconds pause, Read &&read)
{
    // The first reading fills the watcher's caches.
    read();
    std::future<double> seconds = std::async(std::launch::async, [&] { return run(db, script); });
    double highest = 0;
    do
        highest = std::max(highest, read());
    while (seconds.wait_for(pause) != std::future_status::ready);
    return {seconds.get(), highest};
}

// Zero for a worker that has just ended.
double private_megabytes(const std::string &pid)
{
    std::ifstream status("/proc/" + pid + "/status");
    double kilobytes = 0;
    for (std::string word; status >> word;)
        if (word == "RssAnon:")
            status >> kilobytes;
    return kilobytes / 1024;
}

double private_megabytes_with_workers(Connection &watcher, int leader)
{
    double total = 0;
    for (const std::string &pid : watcher.lines("SELECT pid FROM pg_stat_activity WHERE " +
                                                std::to_string(leader) + " IN (pid, leader_pid)"))
        total += private_megabytes(pid);
    return total;
}

} // namespace

void run_command(Command command, const std::string &conninfo)
{
    command.insert(command.end(), {"-d", conninfo});
    const test::Exit exit = test::run_program(command);
    if (exit.status != 0)
        throw std::runtime_error(command[0] + " failed: " + exit.output);
}

Preparation once(Preparation prepare, Script before_each_run)
{
    return [prepare = std::move(prepare), script = std::move(before_each_run),
            conninfo = std::string()]() mutable {
        if (conninfo.empty())
            conninfo = prepare();
        Connection db(conninfo);
        db.exec("SET client_min_messages = warning");
        run(db, script);
        return conninfo;
    };
}

Sample measure(const Comparison &comparison, const Script &script, const Command &command)
{
    const std::string conninfo = comparison.prepare();
    // A new session for each run: neither side inherits caches or memory from the set-up.
    Connection db(conninfo);
    Connection watcher(conninfo);
    db.exec("LOAD 'pg_restock'");
    if (comparison.checkpoint)
        db.exec("CHECKPOINT");

    Sample sample;
    switch (comparison.metric) {
    case Metric::time:
        sample.seconds = command.empty() ? run(db, script)
                                         : seconds_taken([&] { run_command(command, conninfo); });
        break;
    case Metric::longest_stall:
        // The pause leaves the processor to the call, and can hide as much of a stall.
        sample.seconds = watch(db, script, 100us, [&] {
                             return seconds_taken([&] { watcher.exec(comparison.probe); });
                         }).second;
        break;
    case Metric::time_and_memory:
        std::tie(sample.seconds, sample.megabytes) = watch(db, script, 20ms, [&] {
            return private_megabytes_with_workers(watcher, db.backend_pid());
        });
        break;
    }
    sample.outcome = db.lines(comparison.outcome);
    return sample;
}

} // namespace restock::bench
