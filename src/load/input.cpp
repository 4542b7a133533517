#include "load/input.h"

#include "core/records.h"

extern "C" {
#include "catalog/pg_authid.h"
#include "mb/pg_wchar.h"
}

namespace restock {
namespace {

// Small enough to stay in the processor's cache from the read until the rows are formed.
constexpr size_t usual_capacity = size_t{128} << 10;

// One byte more than a record, so that a format can tell that it has reached the limit.
constexpr size_t largest_capacity = core::max_record_bytes + 1;

} // namespace

void require_readable(std::span<const InputFile> files)
{
    for (const InputFile &file : files)
        if (file.place == InputFile::Place::server &&
            !has_privs_of_role(GetUserId(), ROLE_PG_READ_SERVER_FILES))
            ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
                    errmsg("permission denied to read a file on the server"),
                    errdetail("Only roles with the privileges of \"pg_read_server_files\" may."),
                    errhint("The program \"restock\" loads a file from the client's machine."));
}

Input::Input(std::span<const InputFile> files, const Encoding &encoding, bool rereads)
    : files_(files), encoding_(encoding), capacity_(usual_capacity),
      buffer_(allocate<char>(capacity_ + core::read_padding))
{
    require_readable(files);
    if (rereads)
        recordings_.resize(files.size());
}

void Input::open_file()
{
    const bool rereads = !recordings_.empty();
    if (rereads && recordings_[file_] != nullptr) {
        recordings_[file_]->rewind();
        stream_ = recordings_[file_];
        return;
    }
    const InputFile &file = files_[file_];
    if (file.place == InputFile::Place::memory) {
        stream_ = open_memory(file.content);
        return;
    }
    stream_ = decompressed(*(file.place == InputFile::Place::client ? open_client_file()
                                                                    : open_server_file(file.name)),
                           file.name);
    if (rereads)
        stream_ = recordings_[file_] = make<Recording>(*stream_);
}

void Input::close_file()
{
    if (stream_ != nullptr && recordings_.empty())
        stream_->close();
    stream_ = nullptr;
    start_ = end_ = 0;
    ends_file_ = true;
}

void Input::read_signature()
{
    const std::string_view head = window();
    const char *name = file_name(file_);
    if (head.starts_with("\xFF\xFE") || head.starts_with("\xFE\xFF"))
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("file \"%s\" is in UTF-16, which the server cannot convert", name),
                errhint("Save it in UTF-8, or convert it with \"iconv -f UTF-16 -t UTF-8\"."));
    if (head.starts_with("PK\3\4"))
        ereport(
            ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
            errmsg("file \"%s\" is a ZIP archive or a workbook", name),
            errhint("Extract it, or save it as CSV. Files may be compressed with gzip or zstd."));
    if (!head.starts_with("\xEF\xBB\xBF"))
        return;
    if (encoding_.id() != PG_UTF8 && encoding_.id() != PG_SQL_ASCII)
        ereport(ERROR, errcode(ERRCODE_CHARACTER_NOT_IN_REPERTOIRE),
                errmsg("file \"%s\" is marked as UTF-8, but its encoding is given as %s", name,
                       encoding_.name()));
    consume(3);
}

bool Input::next_file()
{
    close_file();
    if (file_ + 1 == std::ssize(files_))
        return false;
    file_++;
    in_context(context_, [&] { open_file(); });
    extend();
    read_signature();
    return true;
}

void Input::extend()
{
    const size_t kept = end_ - start_;
    if (kept == largest_capacity)
        ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                errmsg("a record in file \"%s\" is longer than the limit of %zu MB",
                       file_name(file_), core::max_record_bytes >> 20));
    memmove(buffer_, buffer_ + start_, kept);
    if (kept > capacity_ / 2) {
        capacity_ = std::min(capacity_ * 2, largest_capacity);
        buffer_ = static_cast<char *>(repalloc(buffer_, capacity_ + core::read_padding));
    }
    start_ = 0;
    end_ = kept + stream_->read(buffer_ + kept, capacity_ - kept);
    ends_file_ = end_ < capacity_;
    // DOS ended a text file with Ctrl-Z, and some programs fill their last block with it.
    if (ends_file_ && files_[file_].has_lines)
        end_ = window().find_last_not_of('\x1A') + 1;
    memset(buffer_ + end_, 0, core::read_padding);
}

uint64 Input::expected_lines() const
{
    const std::string_view sample = window().substr(0, 4096);
    if (sample.empty())
        return 0;
    const uint64 bytes = std::max<uint64>(stream_->least_size(), window().size());
    return bytes * std::count(sample.begin(), sample.end(), '\n') / sample.size();
}

void Input::rewind()
{
    close_file();
    file_ = -1;
}

void Input::close()
{
    close_file();
    for (Recording *recording : recordings_)
        if (recording != nullptr)
            recording->close();
}

} // namespace restock
