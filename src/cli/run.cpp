// restock run: a flow, over several connections. The server says which steps are ready.
#include "cli/command.h"
#include "cli/table.h"

#include <ctime>
#include <deque>
#include <iomanip>
#include <iostream>
#include <map>
#include <set>

namespace restock::cli {
namespace {

constexpr int most_jobs = 64;

struct Options {
    std::string flow;
    std::optional<std::string> from;
    std::optional<std::string> to;
    bool restart = false;
    int jobs = 1;
};

void show(const std::string &event)
{
    const std::time_t now = std::time(nullptr);
    std::cout << std::put_time(std::localtime(&now), "%T ") << printable(event) << '\n'
              << std::flush;
}

// The server reports each step's start and outcome in a notice.
void show_notice(void * /*unused*/, const PGresult *notice)
{
    if (const char *message = PQresultErrorField(notice, PG_DIAG_MESSAGE_PRIMARY))
        show(message);
}

class Runner {
public:
    Runner(const Server &server, const Options &options);

    void run();

private:
    bool begin();
    void finish();
    void learn_ready_steps(const std::optional<std::string> &after);
    void start_step(const std::optional<std::string> &step);
    void go_on_after(const std::optional<std::string> &step);
    std::optional<std::string> await_step();

    const Options &options_;
    std::deque<Connection> connections_; // the first has begun the run
    std::vector<Connection *> idle_;
    std::vector<Connection *> busy_;
    // The server lists a step as ready until its session has recorded the start.
    std::set<std::string> known_;
    std::map<int64_t, std::string> ready_; // by their places in the flow
    std::map<const Connection *, std::optional<std::string>> step_of_;
    // What stopped the run, such as a cancel. A step's own failure does not.
    std::exception_ptr interruption_;
};

Runner::Runner(const Server &server, const Options &options) : options_(options)
{
    for (int job = 0; job < options.jobs; job++) {
        Connection &connection = connections_.emplace_back(server);
        PQsetNoticeReceiver(connection.raw(), show_notice, nullptr);
        connection.exec("SET client_min_messages = notice");
        connection.exec("SET idle_session_timeout = 0");
        idle_.push_back(&connection);
    }
}

void Runner::run()
{
    for (bool ends_early = true; ends_early;) {
        ends_early = begin();
        finish();
    }
}

void Runner::finish()
{
    // One connection needs no say between the steps.
    if (options_.jobs == 1)
        start_step(std::nullopt);
    else
        go_on_after(std::nullopt);
    while (!busy_.empty())
        go_on_after(await_step());

    try {
        connections_.front().exec("CALL restock.end_run($1::text)", {options_.flow});
    } catch (const std::exception &) {
        if (!interruption_)
            throw;
    }
    if (interruption_)
        std::rethrow_exception(interruption_);
    show("flow \"" + options_.flow + "\": succeeded");
}

// Tells whether it has resumed a run that ends before --to, which leaves the rest for another.
bool Runner::begin()
{
    known_.clear();
    Connection &db = connections_.front();
    db.exec("CALL restock.begin_run($1::text, $2::timestamptz, $3::timestamptz, $4::boolean)",
            {options_.flow, options_.from, options_.to, options_.restart ? "false" : "true"});
    const Result run = db.exec(R"(SELECT *, resumes > 0 AND to_date < $2::timestamptz AS ends_early
                                  FROM restock.flow_runs WHERE flow = $1 AND status = 'running')",
                               {options_.flow, options_.to});
    show("flow \"" + options_.flow + "\": " + (run.number(0, "resumes") > 0 ? "resuming " : "") +
         "run " + run.text(0, "run_id") + ", from " + run.text(0, "from_date") + " to " +
         run.text(0, "to_date"));
    return run.text(0, "ends_early") == "t";
}

void Runner::learn_ready_steps(const std::optional<std::string> &after)
{
    const Result ready = idle_.back()->exec("SELECT * FROM restock.ready_steps($1::text, $2::text)",
                                            {options_.flow, after});
    for (int row = 0; row < ready.rows(); row++)
        if (known_.insert(ready.text(row, "step")).second)
            ready_.emplace(ready.number(row, "place"), ready.text(row, "step"));
}

// With no step, all of them in turn.
void Runner::start_step(const std::optional<std::string> &step)
{
    idle_.back()->send("CALL restock.run_step($1::text, $2::text)", {options_.flow, step});
    busy_.push_back(idle_.back());
    step_of_[idle_.back()] = step;
    idle_.pop_back();
}

// Starts nothing more once the run is interrupted.
void Runner::go_on_after(const std::optional<std::string> &step)
{
    if (interruption_)
        return;
    try {
        learn_ready_steps(step);
        while (!ready_.empty() && !idle_.empty())
            start_step(ready_.extract(ready_.begin()).mapped());
    } catch (const std::exception &) {
        interruption_ = std::current_exception();
    }
}

std::optional<std::string> Runner::await_step()
{
    Connection &connection = Connection::wait_for_any(busy_);
    std::erase(busy_, &connection);
    idle_.push_back(&connection);
    try {
        connection.finish();
    } catch (const std::exception &) {
        if (!interruption_)
            interruption_ = std::current_exception();
    }
    return step_of_[&connection];
}

Action declare(CLI::App &parser)
{
    auto options = std::make_shared<Options>();
    parser.add_option("flow", options->flow, "The flow's name")->required();
    parser.add_option("--from", options->from, "Start of the period; by default the flow's mark");
    parser.add_option("--to", options->to, "End of the period; by default now");
    parser.add_flag("--restart", options->restart, "Start anew instead of resuming");
    parser.add_option("-j,--jobs", options->jobs, "Steps to run at once")
        ->check(CLI::Range(1, most_jobs));

    return [options](const Server &server) {
        Runner(server, *options).run();
        return 0;
    };
}

const Command command("run", "Run or resume a flow", declare);

} // namespace
} // namespace restock::cli
