// The log file, the bad files and the discard files of `restock sqlldr`.
#pragma once

#include "cli/connection.h"
#include "cli/files.h"
#include "cli/sqlldr_job.h"

#include <filesystem>
#include <fstream>
#include <map>

namespace restock::cli {

class SqlldrReport {
public:
    // Starts the log.
    explicit SqlldrReport(const SqlldrJob &job);

    // Writes out the records that the session's last load has set aside. Needs a transaction.
    void save_records(Connection &db);

    // The result of restock.load_control().
    void log_counts(const Result &counts);

    void log(const std::string &text);

private:
    void save(const Result &rows, int row);

    const SqlldrJob &job_;
    std::ofstream log_;
    std::map<std::filesystem::path, RecordFile> files_;
    int64_t last_number_ = 0;
    int64_t rejected_ = 0;
};

} // namespace restock::cli
