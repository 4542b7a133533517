// restock load: streams a local file to restock.load().
#include "cli/command.h"
#include "cli/files.h"
#include "cli/load_stream.h"
#include "cli/set_aside.h"

#include <filesystem>
#include <iostream>
#include <map>

namespace restock::cli {
namespace {

struct Options {
    std::string table;
    std::string file = "-";
    std::string bad_file;
    // Only those given, so that the defaults are the server's.
    std::map<std::string, std::string> arguments;
};

struct Argument {
    const char *name;
    const char *help;
};

constexpr std::array<Argument, 12> arguments{{
    {"mode", "append (the default), new or replace"},
    {"delimiter", "What separates fields: a comma by default, \\t for a tab"},
    {"quote", "What encloses fields: a double quote by default, '' for nothing"},
    {"skip", "Lines to skip before the header or the data"},
    {"null_string", "What stands for NULL; by default, an empty field"},
    {"encoding", "The file's encoding; UTF8 by default"},
    {"date_format", "An Oracle mask for dates and timestamps, such as DD/MM/YYYY"},
    {"decimal_mark", "A point (the default) or a comma"},
    {"group_mark", "What separates thousands, if anything does"},
    {"exceptions_into", "The rejects table"},
    {"reject_limit", "A count, a share (10% by default) or unlimited"},
    {"duplicates", "reject_all (the default), keep_first or keep_last"},
}};

Result call_loader(Connection &db, const Options &options)
{
    Parameters parameters{options.table, options.file == "-" ? "stdin" : options.file,
                          options.bad_file.empty() ? "false" : "true"};
    std::string call = "SELECT * FROM restock.load($1, $2, from_client => true, set_aside => $3";
    for (const auto &[name, value] : options.arguments) {
        parameters.emplace_back(value);
        call += ", " + name + " => $" + std::to_string(parameters.size());
    }
    return stream_call(db, call + ")", parameters, {options.file});
}

void write_bad_file(Connection &db, const Options &options)
{
    if (options.bad_file.empty())
        return;
    RecordFile file(options.bad_file);
    bool any = false;
    // With one table and no discard file, each row is another rejected record.
    for_each_set_aside(db, [&](const Result &records, int row) {
        file.write(records.bytes(row, "record"));
        any = true;
    });
    file.sync();
    if (any)
        std::cerr << "restock: the rejected records are in " << options.bad_file << '\n';
}

int load(const Server &server, const Options &options)
{
    std::error_code missing;
    if (std::filesystem::equivalent(options.file, options.bad_file, missing))
        throw CLI::ValidationError("--bad", "it would overwrite the data file");
    Connection db(server);
    db.exec("BEGIN");
    try {
        const Result counts = call_loader(db, options);
        // Before the commit, so that no rejected record is ever only in the session's memory.
        write_bad_file(db, options);
        db.exec("COMMIT");
        for (int column = 0; column < counts.columns(); column++)
            std::cout << (column > 0 ? ", " : "") << PQfname(counts.raw(), column) << ' '
                      << counts.text(0, column);
        std::cout << '\n';
    } catch (const SqlError &error) {
        if (recover_from_limit(db, error))
            write_bad_file(db, options);
        throw;
    }
    return 0;
}

Action declare(CLI::App &parser)
{
    auto options = std::make_shared<Options>();
    parser.add_option("table", options->table, "The table to load")->required();
    parser.add_option("file", options->file, "Plain, gzip or zstd; by default, standard input");
    for (const Argument &argument : arguments) {
        std::string flag = std::string("--") + argument.name;
        std::replace(flag.begin(), flag.end(), '_', '-');
        parser.add_option_function<std::string>(
            flag,
            [options, argument](const std::string &value) {
                options->arguments[argument.name] = value;
            },
            argument.help);
    }
    parser.add_flag_function(
        "--header,!--no-header",
        [options](int64_t votes) { options->arguments["header"] = votes > 0 ? "true" : "false"; },
        "Whether the first record names the columns, as it does by default");
    parser.add_flag_callback(
        "--trim-blanks", [options] { options->arguments["trim_blanks"] = "true"; },
        "Drop the spaces and tabs around fields that are not quoted");
    parser.add_option("--bad", options->bad_file,
                      "A file for the rejected records, as they were read");
    return [options](const Server &server) { return load(server, *options); };
}

const Command command("load", "Load a local CSV file, or standard input, into a table", declare);

} // namespace
} // namespace restock::cli
