// Local files. Failures throw a std::system_error.
#pragma once

#include <cstdio>
#include <memory>
#include <string>
#include <string_view>

namespace restock::cli {

using File = std::unique_ptr<FILE, int (*)(FILE *)>;

// With errno.
[[noreturn]] void fail_on_file(const char *action, const std::string &path);

File open_file(const std::string &path, const char *mode);

// A bad file or a discard file: records as they were read. It is created by the first.
class RecordFile {
public:
    explicit RecordFile(std::string path) : path_(std::move(path)) {}

    void write(std::string_view bytes);

    // Before the commit, so that no record is ever only in memory.
    void sync();

private:
    std::string path_;
    File file_{nullptr, std::fclose};
};

} // namespace restock::cli
