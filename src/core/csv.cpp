#include "core/csv.h"

#include "core/csv_scanner.h"

#include <algorithm>
#include <cstdio>
#include <utility>

namespace restock::core {

bool CsvFormat::find_newline(std::string_view bytes, bool ends_file)
{
    if (newline_ != '\0')
        return true;
    // A quote may be open in a title, so the search through quotes is short.
    constexpr size_t most_searched = size_t{64} << 10;
    const bool complete = ends_file || bytes.size() >= most_searched;
    bytes = bytes.substr(0, most_searched);
    bool quoted = false;
    for (size_t at = 0; at < bytes.size() && newline_ == '\0'; at++) {
        quoted ^= dialect_.quote != '\0' && bytes[at] == dialect_.quote;
        if (quoted || (bytes[at] != '\n' && bytes[at] != '\r'))
            continue;
        const size_t after = bytes.find_first_not_of('\r', at);
        if (after == std::string_view::npos)
            break;
        newline_ = bytes[after] == '\n' ? '\n' : '\r';
    }
    if (newline_ == '\0' && complete)
        newline_ = '\n';
    return newline_ != '\0';
}

bool CsvFormat::is_blank(std::string_view record) const
{
    constexpr std::string_view blanks = " \t\r\n\x1A"; // DOS ended a file with the last
    while (!record.empty()) {
        if (record.starts_with(dialect_.delimiter))
            record.remove_prefix(dialect_.delimiter.size());
        else if (blanks.contains(record.front()))
            record.remove_prefix(1);
        else
            return false;
    }
    return true;
}

size_t CsvFormat::skip_line(std::string_view bytes, bool ends_file)
{
    if (!find_newline(bytes, ends_file))
        return 0;
    const size_t end = bytes.find(newline_);
    if (end == std::string_view::npos && !ends_file)
        return 0;
    line_++;
    return end == std::string_view::npos ? bytes.size() : end + 1;
}

CsvFormat::Scan CsvFormat::read_header(std::string_view bytes, bool ends_file,
                                       std::span<Field> names, RecordBatch &memory)
{
    if (!find_newline(bytes, ends_file))
        return {};
    // A column may be named like the null string.
    const std::string_view null_string = std::exchange(dialect_.null_string, {});
    Scan scan = Scanner(*this, bytes, ends_file, memory).scan(names);
    dialect_.null_string = null_string;
    scan.blank = is_blank(bytes.substr(0, scan.length));
    line_ += scan.length > 0 ? scan.lines : 0;
    return scan;
}

void CsvFormat::expect_fields(int count, std::span<const int> unnamed)
{
    field_count_ = count;
    unnamed_ = unnamed;
}

const char *CsvFormat::miscount(const Scan &scan, RecordBatch &memory) const
{
    if (scan.fields >= field_count_ && scan.filled <= field_count_)
        return nullptr;
    constexpr size_t longest = 128;
    char *reason = memory.allocate(longest);
    std::snprintf(reason, longest, "The record has %d %s instead of %d.%s", scan.fields,
                  scan.fields == 1 ? "field" : "fields", field_count_,
                  scan.fields == 1 ? " Check delimiter, and skip if this is a title." : "");
    return reason;
}

inline void CsvFormat::take(std::string_view bytes, const Scan &scan, RecordBatch &batch)
{
    Record record{bytes, line_, ++records_, scan.fault};
    line_ += scan.lines;
    if ((bytes[0] == dialect_.delimiter[0] || static_cast<unsigned char>(bytes[0]) <= ' ') &&
        is_blank(bytes)) [[unlikely]] {
        record.fault = nullptr;
        batch.discard(record);
        return;
    }
    for (const int field : unnamed_)
        if (record.fault == nullptr && !batch.next_fields()[field].empty())
            record.fault = "The record has a value in a field that the header does not name.";
    batch.add(record);
}

size_t CsvFormat::split_quickly(std::string_view bytes, RecordBatch &batch)
{
    QuickScanner scanner(*this, bytes.substr(0, max_record_bytes));
    const char *start = bytes.data();
    while (!batch.full()) {
        Scan scan;
        const char *next =
            scanner.scan(start, batch.next_fields(), field_count_, scan.lines, batch);
        if (next == nullptr)
            break;
        take({start, static_cast<size_t>(next - start)}, scan, batch);
        start = next;
    }
    return start - bytes.data();
}

size_t CsvFormat::split(std::string_view bytes, bool ends_file, RecordBatch &batch)
{
    if (!find_newline(bytes, ends_file))
        return 0;
    const bool quick = dialect_.delimiter.size() == 1 && dialect_.character_length == nullptr &&
                       !dialect_.trim && field_count_ > 0 && newline_ == '\n';
    std::string_view rest = bytes;
    for (;;) {
        if (quick)
            rest.remove_prefix(split_quickly(rest, batch));
        if (rest.empty() || batch.full())
            break;
        Scan scan = Scanner(*this, rest, ends_file, batch)
                        .scan({batch.next_fields(), static_cast<size_t>(field_count_)});
        if (scan.length == 0)
            break;
        if (scan.fault == nullptr)
            scan.fault = miscount(scan, batch);
        take(rest.substr(0, scan.length), scan, batch);
        rest.remove_prefix(scan.length);
    }
    return bytes.size() - rest.size();
}

} // namespace restock::core
