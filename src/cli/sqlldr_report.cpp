#include "cli/sqlldr_report.h"

#include "cli/set_aside.h"
#include "core/control_records.h"

#include <iomanip>

namespace restock::cli {
namespace {

std::string amount(uint64_t count)
{
    return count == ctl::unlimited ? "ALL" : std::to_string(count);
}

std::string rows(int64_t count)
{
    return "  " + std::to_string(count) + (count == 1 ? " Row" : " Rows");
}

} // namespace

SqlldrReport::SqlldrReport(const SqlldrJob &job) : job_(job), log_(job.log_path)
{
    if (!log_)
        fail_on_file("write", job.log_path);
    log_ << "Control File:   " << job.control_path << '\n';
    for (const SqlldrJob::DataFile &file : job.data)
        log_ << "Data File:      " << file.path << "\n  Bad File:     " << file.bad_file
             << "\n  Discard File: "
             << (file.discard_file.empty() ? "none specified" : file.discard_file) << '\n';
    const ctl::Options &options = job.control->options;
    log("\nNumber to load: " + amount(options.load) + "\nNumber to skip: " + amount(options.skip) +
        "\nErrors allowed: " + amount(options.errors) + '\n');
}

void SqlldrReport::log(const std::string &text)
{
    if (!(log_ << text << '\n' << std::flush))
        fail_on_file("write", job_.log_path);
}

void SqlldrReport::save_records(Connection &db)
{
    for_each_set_aside(db, [this](const Result &rows, int row) { save(rows, row); });
    for (auto &[path, file] : files_)
        file.sync();
}

// A record that several tables reject has a row for each, and is written once.
void SqlldrReport::save(const Result &rows, int row)
{
    const int64_t number = rows.number(row, "number");
    const bool discarded = rows.text(row, "discarded") == "t";
    log_ << "Record " << number << ": ";
    if (discarded)
        log_ << "Discarded - failed all WHEN clauses, or all columns null.\n";
    else
        log_ << "Rejected - Error on table " << rows.text(row, "target") << ".\n"
             << rows.text(row, "reasons") << "\n\n";
    if (number == last_number_)
        return;
    last_number_ = number;
    rejected_ += discarded ? 0 : 1;

    const size_t input = rows.number(row, "file_number") - 1;
    const std::string &path = discarded ? job_.data[input].discard_file : job_.data[input].bad_file;
    if (path.empty())
        return;
    RecordFile &file =
        files_.try_emplace(std::filesystem::absolute(path).lexically_normal(), path).first->second;
    const std::string record = rows.bytes(row, "record");
    file.write(record);
    file.write(ctl::missing_terminator(record, job_.control->inputs[input].shape));
}

void SqlldrReport::log_counts(const Result &counts)
{
    for (int row = 0; row < counts.rows(); row++) {
        const int64_t all_null = counts.number(row, "all_null");
        log_ << "\nTable " << counts.text(row, "target") << ":\n"
             << rows(counts.number(row, "loaded")) << " successfully loaded.\n"
             << rows(counts.number(row, "rejected")) << " not loaded due to data errors.\n"
             << rows(counts.number(row, "discarded") - all_null)
             << " not loaded because all WHEN clauses were failed.\n"
             << rows(all_null) << " not loaded because all fields were null.\n";
    }
    log_ << "\nTotal logical records skipped:   " << std::setw(12) << counts.text(0, "skipped")
         << "\nTotal logical records read:      " << std::setw(12) << counts.text(0, "read")
         << "\nTotal logical records rejected:  " << std::setw(12) << rejected_
         << "\nTotal logical records discarded: " << std::setw(12)
         << counts.text(0, "discarded_by_all");
    log("");
}

} // namespace restock::cli
