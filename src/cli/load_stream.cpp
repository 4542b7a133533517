#include "cli/load_stream.h"

#include "cli/files.h"
#include "cli/load_progress.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <system_error>

namespace restock::cli {
namespace {

// The server copies a message twice, so it should fit the processor's cache.
constexpr size_t message_size = size_t{64} << 10;

// Returns the statement's result, or its request for the next file.
Result send_file(Connection &db, FILE *file, const std::string &path)
{
    struct stat status{};
    fstat(fileno(file), &status);
    ProgressBar bar(path, S_ISREG(status.st_mode) ? status.st_size : 0);
    std::vector<char> buffer(message_size);
    for (;;) {
        const ssize_t size = read(fileno(file), buffer.data(), buffer.size());
        if (size < 0)
            return db.end_copy((path + ": " + std::generic_category().message(errno)).c_str());
        if (size == 0)
            break;
        db.put_copy_data({buffer.data(), static_cast<size_t>(size)});
        bar.advance(size);
    }
    bar.finish();
    return db.end_copy();
}

} // namespace

Result stream_call(Connection &db, const std::string &select, const Parameters &parameters,
                   const std::vector<std::string> &paths)
{
    std::vector<File> files;
    files.reserve(paths.size());
    for (const std::string &path : paths)
        files.push_back(path == "-" ? File(stdin, [](FILE *) { return 0; })
                                    : open_file(path, "rb"));

    // libpq can only start to copy before it hears of a result's columns. FETCH, as a simple query,
    // runs to its end before it describes them.
    db.exec("DECLARE restock_call NO SCROLL CURSOR FOR " + select, parameters);
    if (PQsendQuery(db.raw(), "FETCH ALL FROM restock_call") == 0)
        throw ConnectionError(PQerrorMessage(db.raw()));
    Result result = db.finish();
    for (size_t next = 0; PQresultStatus(result.raw()) == PGRES_COPY_IN; next++)
        result = next < files.size() ? send_file(db, files[next].get(), paths[next])
                                     : db.end_copy("there are no more files");
    db.exec("CLOSE restock_call");
    return result;
}

} // namespace restock::cli
