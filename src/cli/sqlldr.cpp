// restock sqlldr: runs a SQL*Loader control file on local data.
#include "cli/command.h"
#include "cli/load_stream.h"
#include "cli/set_aside.h"
#include "cli/sqlldr_report.h"

#include <iostream>

namespace restock::cli {
namespace {

// SQL*Loader's, on Unix.
enum Status { success = 0, failure = 1, warning = 2, file_failure = 3 };

// user/password@database, of which any part may be missing. The connection options come first.
Server with_userid(Server server, std::string userid)
{
    if (const size_t at = userid.rfind('@'); at != std::string::npos) {
        server.dbname = server.dbname.empty() ? userid.substr(at + 1) : server.dbname;
        userid.resize(at);
    }
    if (const size_t slash = userid.find('/'); slash != std::string::npos) {
        if (slash + 1 < userid.size())
            setenv("PGPASSWORD", userid.c_str() + slash + 1, 1);
        userid.resize(slash);
    }
    server.user = server.user.empty() ? userid : server.user;
    return server;
}

// The server reads the file itself, so this is only of use where it sees the same path.
int generate_ddl(Connection &db, const SqlldrJob &job, SqlldrReport &report)
{
    const SqlldrJob::DataFile &first = job.data[0];
    const ctl::Options &options = job.control->options;
    const Parameters parameters{
        job.statement() +
            (first.is_inline ? '\n' + std::string(job.control->inline_data.value_or("")) : ""),
        first.is_inline ? std::nullopt
                        : std::optional(std::filesystem::absolute(first.path).string()),
        std::to_string(options.skip), std::to_string(options.load)};
    const std::string ddl =
        db.exec("SELECT restock.external_table_ddl($1, $2, skip => $3, load => $4)", parameters)
            .text(0, 0);
    report.log(ddl);
    std::cout << ddl << '\n';
    return success;
}

Result call_loader(Connection &db, const SqlldrJob &job)
{
    const ctl::Options &options = job.control->options;
    Parameters parameters{
        job.statement(),
        job.exceptions_into.empty() ? std::nullopt : std::optional(job.exceptions_into),
        std::to_string(options.skip),
        std::to_string(options.errors),
        std::to_string(options.load),
        options.discard_limit ? std::optional(std::to_string(*options.discard_limit))
                              : std::nullopt,
        job.keeps_discards() ? "true" : "false"};
    std::string names;
    std::vector<std::string> paths;
    for (const SqlldrJob::DataFile &file : job.data) {
        parameters.emplace_back(file.path == "-" ? "stdin" : file.path);
        names += (names.empty() ? "$" : ", $") + std::to_string(parameters.size());
        paths.push_back(file.path);
    }

    // What follows BEGINDATA travels as a file does, since it may be in any encoding.
    const File inline_data(job.data[0].is_inline ? std::tmpfile() : nullptr, std::fclose);
    if (job.data[0].is_inline) {
        const std::string_view bytes = job.control->inline_data.value_or("");
        if (inline_data == nullptr ||
            std::fwrite(bytes.data(), 1, bytes.size(), inline_data.get()) != bytes.size() ||
            std::fseek(inline_data.get(), 0, SEEK_SET) != 0)
            fail_on_file("copy the data of", job.control_path);
        paths[0] = "/dev/fd/" + std::to_string(fileno(inline_data.get()));
    }
    return stream_call(db,
                       "SELECT * FROM restock.load_control($1, exceptions_into => $2, skip => $3, "
                       "errors => $4, load => $5, discardmax => $6, keep_discards => $7, "
                       "client_files => ARRAY[" +
                           names + "]::pg_catalog.text[])",
                       parameters, paths);
}

int load(Connection &db, const SqlldrJob &job, SqlldrReport &report)
{
    std::optional<Result> counts;
    db.exec("BEGIN");
    try {
        counts = call_loader(db, job);
    } catch (const SqlError &error) {
        if (!recover_from_limit(db, error))
            throw;
        report.save_records(db);
        report.log(std::string(error.what()) + "\nLoad discontinued. Nothing was loaded.");
        std::cerr << "restock: " << error.what() << '\n';
        return warning;
    }
    report.save_records(db);
    db.exec("COMMIT");
    report.log_counts(*counts);

    bool is_clean = counts->number(0, "discarded_by_all") == 0;
    for (int row = 0; row < counts->rows(); row++) {
        std::cout << counts->text(row, "target") << ": " << counts->text(row, "loaded")
                  << " loaded, " << counts->text(row, "rejected") << " rejected, "
                  << counts->text(row, "discarded") << " discarded\n";
        is_clean &= counts->number(row, "rejected") == 0;
    }
    return is_clean ? success : warning;
}

int run(const Server &server, const std::vector<std::string> &words)
{
    const SqlldrJob job(words);
    SqlldrReport report(job);
    try {
        Connection db(with_userid(server, job.userid));
        return job.control->options.generate_only ? generate_ddl(db, job, report)
                                                  : load(db, job, report);
    } catch (const std::exception &error) {
        report.log(error.what());
        throw;
    }
}

Action declare(CLI::App &parser)
{
    auto words = std::make_shared<std::vector<std::string>>();
    parser.add_option(
        "parameters", *words,
        "KEY=VALUE: control, data, log, bad, discard, discardmax, skip, load, errors, "
        "external_table, exceptions_into, userid");
    return [words](const Server &server) -> int {
        try {
            return run(server, *words);
        } catch (const std::system_error &error) {
            std::cerr << "restock: " << error.what() << '\n';
            return file_failure;
        }
    };
}

const Command command("sqlldr", "Run a SQL*Loader control file on local data", declare,
                      {.failure = failure, .usage = failure, .connection = failure});

} // namespace
} // namespace restock::cli
