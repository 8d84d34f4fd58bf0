def test_more_operations_can_wait_than_http2_allows_streams_by_default(work):
    work.write("""
terraform {
  required_providers { demo = { source = "headway/demo" } }
}
provider "demo" { dir = "cloud" }
resource "demo_disk" "a" {
  count   = 150
  name    = "d${count.index}"
  seconds = 3
}
""")
    assert "Resources: 150 added" in work.apply()
