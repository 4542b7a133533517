// Runs the comparisons under Google Benchmark, and prints their medians as a Markdown table.
#include "measure.h"
#include "support/cluster.h"
#include "support/text.h"

#include <benchmark/benchmark.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <format>
#include <iostream>
#include <list>
#include <map>

namespace restock::bench {
namespace {

struct Record {
    Comparison comparison;
    std::vector<Sample> ours = {};
    std::vector<Sample> stock = {};
    std::string error = {};
};

std::list<Record> records;

std::multimap<int, void (*)()> &features()
{
    static std::multimap<int, void (*)()> all;
    return all;
}

std::string variable(const char *name, const char *fallback)
{
    const char *value = std::getenv(name);
    return value != nullptr && *value != '\0' ? value : fallback;
}

int count_variable(const char *name, const char *fallback, int least)
{
    const std::string text = variable(name, fallback);
    const char *end = text.data() + text.size();
    int count = 0;
    if (std::from_chars(text.data(), end, count).ptr != end || count < least)
        throw std::runtime_error(name + (" must be a number, at least " + std::to_string(least)));
    return count;
}

// The sides take turns to go first, so that drift in the machine favours neither.
void run_both_sides(Record &record)
{
    const Comparison &comparison = record.comparison;
    const bool ours_first = record.ours.size() % 2 == 0;
    if (ours_first)
        record.ours.push_back(measure(comparison, comparison.ours, comparison.our_command));
    // At ten times the usual size, the stock SQL takes a minute.
    if (record.stock.empty() || !comparison.name.starts_with("scaling"))
        record.stock.push_back(measure(comparison, comparison.stock, comparison.stock_command));
    if (!ours_first)
        record.ours.push_back(measure(comparison, comparison.ours, comparison.our_command));

    if (record.ours.back().outcome != record.stock.back().outcome)
        throw std::runtime_error(
            "the results differ\nours:  " + test::join(record.ours.back().outcome, "; ") +
            "\nstock: " + test::join(record.stock.back().outcome, "; "));
}

// A failure is reported at the end: the library cannot aggregate partly failed repetitions.
void run_repetition(benchmark::State &state, Record *record)
{
    while (state.KeepRunning()) {
        try {
            if (record->error.empty())
                run_both_sides(*record);
        } catch (const std::exception &error) {
            record->error = error.what();
        }
        const bool failed = !record->error.empty();
        state.SetLabel(failed ? "FAILED" : "");
        state.SetIterationTime(failed ? 0 : record->ours.back().seconds);
        state.counters["stock_ms"] = failed ? 0 : record->stock.back().seconds * 1000;
    }
}

double median(const std::vector<Sample> &samples, double Sample::*field)
{
    std::vector<double> values(samples.size());
    std::transform(samples.begin(), samples.end(), values.begin(), std::mem_fn(field));
    std::sort(values.begin(), values.end());
    return (values[values.size() / 2] + values[(values.size() - 1) / 2]) / 2;
}

std::string quantity(double value, int decimals, const char *unit)
{
    return std::format("{:.{}f}{}", value, decimals, unit);
}

std::string duration(double seconds)
{
    return seconds >= 1 ? quantity(seconds, 2, " s")
                        : quantity(seconds * 1000, seconds < 0.1 ? 1 : 0, " ms");
}

void print_row(const std::vector<std::string> &cells)
{
    std::cout << "| " << test::join(cells, " | ") << " |\n";
}

void print_rows(const Record &record)
{
    const Comparison &comparison = record.comparison;
    double ours = median(record.ours, &Sample::seconds);
    double stock = median(record.stock, &Sample::seconds);
    print_row({comparison.name, duration(ours), duration(stock), quantity(stock / ours, 1, "x"),
               comparison.goal});
    if (comparison.metric != Metric::time_and_memory)
        return;
    ours = median(record.ours, &Sample::megabytes);
    stock = median(record.stock, &Sample::megabytes);
    print_row({comparison.name + ", peak memory", quantity(ours, 0, " MB"),
               quantity(stock, 0, " MB"), quantity(stock / ours, 1, "x"),
               "within maintenance_work_mem"});
}

std::string describe_server()
{
    return test::Database().connect().value(R"(
        SELECT format('PostgreSQL %s; %s', current_setting('server_version'),
                      string_agg(name || '=' || current_setting(name), ', ' ORDER BY name))
        FROM pg_settings
        WHERE name IN ('shared_buffers', 'maintenance_work_mem', 'work_mem', 'max_wal_size',
                       'fsync', 'wal_level', 'data_checksums', 'jit',
                       'max_parallel_workers_per_gather', 'max_parallel_maintenance_workers'))");
}

int run_all()
{
    const std::string server = describe_server();
    for (const auto &[position, add_comparisons] : features())
        add_comparisons();
    if (benchmark::RunSpecifiedBenchmarks() == 0)
        return EXIT_FAILURE;

    std::cout << '\n' << server << ". Medians.\n\n";
    print_row({"case", "ours", "stock", "ratio", "goal"});
    std::cout << "|---|--:|--:|--:|---|\n";
    std::string errors;
    for (const Record &record : records) {
        if (!record.error.empty())
            errors += "\nFAILED " + record.comparison.name + ": " + record.error + "\n";
        else if (!record.ours.empty())
            print_rows(record);
    }
    std::cerr << errors;
    return errors.empty() ? EXIT_SUCCESS : EXIT_FAILURE;
}

} // namespace

const Options &options()
{
    static const int rows = count_variable("ROWS", "2000000", 1000);
    static const Options chosen{rows, count_variable("REPS", "3", 1),
                                variable("SCALING", "no") != "no", std::min(rows / 100, 1000)};
    return chosen;
}

// NOLINTBEGIN(clang-analyzer-cplusplus.NewDeleteLeaks): the library keeps what it registers
void add(Comparison comparison)
{
    Record &record = records.emplace_back(Record{std::move(comparison)});
    benchmark::RegisterBenchmark(record.comparison.name.c_str(), run_repetition, &record)
        ->Iterations(1)
        ->Repetitions(options().repetitions * (record.comparison.brief ? 5 : 1))
        ->DisplayAggregatesOnly()
        ->UseManualTime()
        ->Unit(benchmark::kMillisecond);
}

void add(Comparison comparison, const std::string &goal)
{
    comparison.goal = goal;
    add(std::move(comparison));
}
// NOLINTEND(clang-analyzer-cplusplus.NewDeleteLeaks)

Feature::Feature(int position, void (*add_comparisons)()) noexcept
{
    features().emplace(position, add_comparisons);
}

std::string short_count(int64_t count)
{
    if (count % 1'000'000 == 0)
        return std::to_string(count / 1'000'000) + "M";
    return count % 1000 == 0 ? std::to_string(count / 1000) + "k" : std::to_string(count);
}

} // namespace restock::bench

int main(int argc, char **argv)
{
    benchmark::Initialize(&argc, argv);
    if (benchmark::ReportUnrecognizedArguments(argc, argv))
        return EXIT_FAILURE;
    try {
        return restock::bench::run_all();
    } catch (const std::exception &error) {
        std::cerr << error.what() << '\n';
        return EXIT_FAILURE;
    }
}
