// Putting SQL together from parts that the tests themselves wrote.
#pragma once

#include <string>
#include <utility>
#include <vector>

namespace restock::test {

inline std::string join(const std::vector<std::string> &parts, const std::string &separator = ", ")
{
    std::string joined;
    for (size_t i = 0; i < parts.size(); i++)
        joined.append(i > 0 ? separator : "").append(parts[i]);
    return joined;
}

// Replaces each {name} in the text.
inline std::string fill(std::string text,
                        const std::vector<std::pair<std::string, std::string>> &values)
{
    for (const auto &[name, value] : values) {
        const std::string marker = "{" + name + "}";
        for (size_t at = text.find(marker); at != std::string::npos;
             at = text.find(marker, at + value.size()))
            text.replace(at, marker.size(), value);
    }
    return text;
}

} // namespace restock::test
