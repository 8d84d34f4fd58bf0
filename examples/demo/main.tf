# Three disks and what is built on them, in a pretend cloud that lives in the folder `cloud`.
# A call to that cloud fails while its line is in `cloud/fail`: try `resize database 500`.

terraform {
  required_providers {
    demo = { source = "headway/demo" }
  }
}

provider "demo" {
  dir = "cloud"
}

variable "seconds" {
  description = "How long the slowest disk takes to format."
  type        = number
  default     = 8
}

resource "demo_disk" "database" {
  name    = "database"
  size    = 500
  tags    = { backup = "nightly", team = "storage" }
  seconds = var.seconds

  provisioner "local-exec" {
    command = "echo schema loaded on ${self.name}"
  }
}

resource "demo_disk" "web" {
  for_each = { blue = 0.3, green = 0.7 }

  name    = "web-${each.key}"
  seconds = var.seconds * each.value
}

resource "demo_disk" "backup" {
  name    = "backup"
  tags    = { of = demo_disk.database.id }
  seconds = var.seconds * 0.4
}

output "database" {
  value = demo_disk.database.id
}
