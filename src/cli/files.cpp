#include "cli/files.h"

#include <unistd.h>

#include <system_error>

namespace restock::cli {

void fail_on_file(const char *action, const std::string &path)
{
    const int error = errno;
    throw std::system_error(error, std::generic_category(),
                            std::string("could not ") + action + " \"" + path + "\"");
}

File open_file(const std::string &path, const char *mode)
{
    File file(std::fopen(path.c_str(), mode), std::fclose);
    if (file == nullptr)
        fail_on_file("open", path);
    return file;
}

void RecordFile::write(std::string_view bytes)
{
    if (file_ == nullptr)
        file_ = open_file(path_, "wb");
    if (std::fwrite(bytes.data(), 1, bytes.size(), file_.get()) != bytes.size())
        fail_on_file("write", path_);
}

void RecordFile::sync()
{
    // A pipe or a terminal cannot be synced.
    if (file_ != nullptr &&
        (std::fflush(file_.get()) != 0 || (fsync(fileno(file_.get())) != 0 && errno != EINVAL)))
        fail_on_file("write", path_);
}

} // namespace restock::cli
