#include "load/control_bad_files.h"

#include "pg/query.h"
#include "pg/types.h"

#include "core/control_records.h"

#include <sys/stat.h>

extern "C" {
#include "catalog/pg_authid.h"
#include "storage/fd.h"
}

namespace restock {
namespace {

bool is_same_file(const char *a, const char *b)
{
    struct stat first{};
    struct stat second{};
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

// A relative name is taken to be beside the data file, and never in the data directory.
const char *locate(const char *name, const InputFile &data)
{
    char *path = pstrdup(name);
    if (!is_absolute_path(name) && data.place == InputFile::Place::server &&
        is_absolute_path(data.name)) {
        char *folder = pstrdup(data.name);
        get_parent_directory(folder);
        path = psprintf("%s/%s", folder, name);
    }
    canonicalize_path(path);
    return path;
}

struct OpenFile {
    const char *path;
    FILE *file;
};

FILE *create(const char *path, Vector<OpenFile> &open)
{
    for (const OpenFile &known : open)
        if (strcmp(known.path, path) == 0)
            return known.file;
    if (!is_absolute_path(path))
        ereport(ERROR, errcode(ERRCODE_INVALID_NAME),
                errmsg("relative path \"%s\" is not allowed for a bad file or discard file", path),
                errhint("Give an absolute path for it or for the data file."));
    FILE *file = AllocateFile(path, PG_BINARY_W);
    if (file == nullptr)
        ereport(ERROR, errcode_for_file_access(),
                errmsg("could not open file \"%s\" for writing: %m", path));
    return open.push_back({path, file}).file;
}

[[noreturn]] void fail_to_write(const char *path)
{
    ereport(ERROR, errcode_for_file_access(), errmsg("could not write to file \"%s\": %m", path));
}

} // namespace

BadFiles::BadFiles(const ControlScript &script)
    : script_(&script), bad_(paths(&ctl::Input::bad_file)),
      discards_(paths(&ctl::Input::discard_file))
{
}

// An input that names no file shares the first one named, so that each record has a place.
Vector<const char *> BadFiles::paths(std::string ctl::Input::*member) const
{
    Vector<const char *> found;
    const char *first = nullptr;
    for (const ctl::Input &input : script_->file().inputs) {
        const std::string &name = input.*member;
        const InputFile &data = script_->inputs()[found.size()];
        const bool wanted = !name.empty() && data.place != InputFile::Place::client;
        found.push_back(wanted ? locate(name.c_str(), data) : nullptr);
        first = first != nullptr ? first : found.back();
    }
    if (first == nullptr)
        return {};
    if (!has_privs_of_role(GetUserId(), ROLE_PG_WRITE_SERVER_FILES))
        ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
                errmsg("permission denied to write a bad file or discard file on the server"),
                errdetail("That needs the privileges of the role pg_write_server_files."),
                errhint("\"restock sqlldr\" writes these files on the client."));
    for (const char *&path : found) {
        path = path != nullptr ? path : first;
        for (const InputFile &data : script_->inputs())
            if (data.place == InputFile::Place::server && is_same_file(path, data.name))
                ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                        errmsg("data file \"%s\" cannot also be a bad file or discard file", path));
    }
    return found;
}

void BadFiles::write() const
{
    if (!holds_rejects() && !holds_discards())
        return;
    const char *sql = "SELECT DISTINCT ON (number) file_number, discarded, record "
                      "FROM restock.set_aside_records() ORDER BY number";
    Vector<OpenFile> open;
    QueryCursor cursor(parse_query(sql), sql);
    cursor.fetch(0, [&](TupleTableSlot *row) {
        slot_getallattrs(row);
        const int input = DatumGetInt32(row->tts_values[0]) - 1;
        const Vector<const char *> &paths = DatumGetBool(row->tts_values[1]) ? discards_ : bad_;
        if (paths.empty())
            return;
        FILE *file = create(paths[input], open);
        const std::string_view record = varlena_bytes(row->tts_values[2]);
        for (const std::string_view part :
             {record, ctl::missing_terminator(record, script_->file().inputs[input].shape)})
            if (fwrite(part.data(), 1, part.size(), file) != part.size())
                fail_to_write(paths[input]);
    });
    cursor.close();
    // The rows that they stand for must not commit first.
    for (const OpenFile &each : open) {
        if (fflush(each.file) != 0 || (pg_fsync(fileno(each.file)) != 0 && errno != EINVAL) ||
            FreeFile(each.file) != 0)
            fail_to_write(each.path);
    }
}

} // namespace restock
