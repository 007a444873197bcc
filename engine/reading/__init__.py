"""From files to data: unpacking, the formats, sample sheets and scans."""
